"""Answers each line of input, SQL as a JSON string, with a line: DuckDB's rows, or its error as a string."""

import datetime
import json
import sys

import duckdb

EPOCH = datetime.datetime(1970, 1, 1)


def boxed(value: object) -> object:
    """Gives a value as Ogham holds it. A double goes as text in a list, since JSON has no NaN."""
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, float):
        return [json.dumps(value)]
    if isinstance(value, datetime.datetime):
        return (value - EPOCH) // datetime.timedelta(milliseconds=1)
    return value


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    connection.execute("SET integer_division = true; SET threads = 1")
    return connection


def main() -> None:
    connection = connect()
    for line in sys.stdin:
        reply: object
        try:
            reply = [[boxed(value) for value in row] for row in connection.execute(json.loads(line)).fetchall()]
        except duckdb.Error as error:
            reply = str(error)
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
