package bindertest

import "github.com/ogham-db/ogham/internal/query/naive"

type row = map[string]any

// Rows is a few rows for each of Tables, with nulls, repeats, and keys that match nothing.
var Rows = naive.Tables{
	"events": {
		{"__time": int64(0), "page": "a", "uid": int64(1), "n": int64(2), "price": 1.5, "tags": []any{"x", "y"}, "nums": []any{int64(1), int64(2)}, "doc": row{"k": int64(1), "o": row{"s": "p"}}},
		{"__time": int64(1000), "page": "a", "uid": int64(1), "n": int64(0), "tags": []any{"y"}, "nums": []any{}},
		{"__time": int64(3_600_000), "page": "b", "uid": int64(2), "n": int64(2), "price": 4.0, "doc": row{"k": int64(7)}},
		{"__time": int64(7_200_000), "uid": int64(9), "n": int64(5), "price": 0.5, "nums": []any{int64(3)}},
		{"__time": int64(7_201_000), "page": "c"},
	},
	"users": {
		{"id": int64(1), "name": "ann", "cid": int64(10)},
		{"id": int64(2), "name": "bob", "cid": int64(10)},
		{"id": int64(3), "name": "cy"},
	},
	"cities": {
		{"cid": int64(10), "city": "Oslo"},
		{"cid": int64(20), "city": "Rome"},
	},
}
