package sql

import "testing"

func TestDeleteUpdateAndPurge(t *testing.T) {
	eachCase(`
delete from druid.t ==> DELETE FROM druid.t
delete from t x where x.k ==> DELETE FROM t AS x WHERE x.k
update t set a = 1, "b c" = b where k ==> UPDATE t SET a = 1, "b c" = b WHERE k
update t x set x.a = ?; ==> UPDATE t AS x SET x.a = ?
purge table t keep rejects ==> PURGE TABLE t KEEP REJECTS
purge table t drop rejects ==> PURGE TABLE t DROP REJECTS
explain purge table t ==> EXPLAIN PURGE TABLE t`, func(text, want string) {
		if got := Format(mustParse(t, text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	})
}
