package sql

import "testing"

func TestCreateTablePrints(t *testing.T) {
	for text, want := range map[string]string{
		`create table t`: `CREATE TABLE t`,
		`create table if not exists t (id bigint primary key, v double precision) version by v`: `CREATE TABLE IF NOT EXISTS t (id BIGINT, v DOUBLE, PRIMARY KEY (id)) VERSION BY v`,
		`create table t (primary key ("a b", __time), "a b" varchar)`:                           `CREATE TABLE t ("a b" VARCHAR, PRIMARY KEY ("a b", __time))`,
		`create table t clone u`: `CREATE TABLE t CLONE u`,
	} {
		statement, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := Format(statement); got != want {
			t.Errorf("%s prints as %s, want %s", text, got, want)
		}
	}
}
