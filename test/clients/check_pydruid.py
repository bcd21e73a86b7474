"""Lists tables and runs charts' queries through pydruid's three interfaces, on the server at OGHAM_URL."""

import json
import os
import unittest
import urllib.parse
import urllib.request
from typing import ClassVar

import sqlalchemy
from pydruid.client import PyDruid
from pydruid.db import connect
from pydruid.db.exceptions import ProgrammingError
from pydruid.utils.aggregators import cardinality, count, filtered, longsum
from pydruid.utils.filters import Bound, Dimension
from pydruid.utils.having import Aggregation
from pydruid.utils.postaggregator import Field

URL = os.environ["OGHAM_URL"]
ADDRESS = urllib.parse.urlsplit(URL)
SQLALCHEMY_URL = f"druid://{ADDRESS.netloc}/druid/v2/sql/"
EDITS = [
    {"time": "2024-01-01T10:00:00Z", "page": "Ash", "added": 1, "note": "C:\\"},
    {"time": "2024-01-01T11:00:00Z", "page": "Oak", "added": 10, "note": '}{ "é"'},
    {"time": "2024-01-02T10:00:00Z", "page": "Oak", "added": 100, "note": None},
]
MONDAY, TUESDAY = "2024-01-01T00:00:00.000Z", "2024-01-02T00:00:00.000Z"


def setUpModule() -> None:
    request = urllib.request.Request(f"{URL}/api/v1/tables/edits/events", json.dumps(EDITS).encode(), {"Idempotency-Key": "edits"})
    urllib.request.urlopen(request).close()


class Native(unittest.TestCase):
    client = PyDruid(URL, "druid/v2")
    scope: ClassVar[dict[str, str]] = {"datasource": "edits", "intervals": "2024-01-01/P2D"}

    def test_timeseries(self) -> None:
        rows = self.client.timeseries(
            **self.scope,
            granularity="day",
            aggregations={"n": count("n"), "added": longsum("added"), "oak": filtered(Dimension("page") == "Oak", count("n"))},
            post_aggregations={"mean": Field("added") / Field("n")},
        )
        self.assertEqual(
            [(row["timestamp"], row["result"]) for row in rows],
            [(MONDAY, {"n": 2, "added": 11, "oak": 1, "mean": 5.5}), (TUESDAY, {"n": 1, "added": 100, "oak": 1, "mean": 100})],
        )

    def test_topn(self) -> None:
        rows = self.client.topn(
            **self.scope, granularity="all", dimension="page", metric="added", threshold=1, aggregations={"added": longsum("added")}
        )
        self.assertEqual(rows[0]["result"], [{"page": "Oak", "added": 110}])

    def test_groupby(self) -> None:
        rows = self.client.groupby(
            **self.scope,
            granularity="all",
            dimensions=["page"],
            filter=Bound("added", lower="1", ordering="numeric"),
            aggregations={"n": count("n"), "sizes": cardinality(["added"])},
            having=Aggregation("n") > 1,
        )
        self.assertEqual([(row["event"]["page"], round(row["event"]["sizes"])) for row in rows], [("Oak", 2)])

    def test_scan(self) -> None:
        batches = self.client.scan(**self.scope, granularity="all", columns=["added"])
        self.assertCountEqual([event["added"] for batch in batches for event in batch["events"]], [1, 10, 100])

    def test_metadata(self) -> None:
        self.assertEqual(self.client.time_boundary(datasource="edits")[0]["result"]["maxTime"], "2024-01-02T10:00:00.000Z")
        self.assertEqual(self.client.segment_metadata(**self.scope, merge=True)[0]["columns"]["added"]["type"], "LONG")


class DatabaseAPI(unittest.TestCase):
    def test_awkward_text(self) -> None:
        for header in (False, True):
            cursor = connect(ADDRESS.hostname, ADDRESS.port, header=header).cursor()
            cursor.execute("SELECT note FROM edits WHERE page <> %(page)s ORDER BY __time", {"page": "it's"})
            self.assertEqual([row.note for row in cursor], [edit["note"] for edit in EDITS])

    def test_error(self) -> None:
        with self.assertRaisesRegex(ProgrammingError, "paeg"):
            connect(ADDRESS.hostname, ADDRESS.port).execute("SELECT paeg FROM edits")


class SQLAlchemy(unittest.TestCase):
    engine = sqlalchemy.create_engine(SQLALCHEMY_URL)

    def test_listing(self) -> None:
        inspector = sqlalchemy.inspect(self.engine)
        self.assertIn("druid", inspector.get_schema_names())
        self.assertEqual(inspector.get_table_names("druid"), ["edits"])
        self.assertEqual(
            {column["name"]: str(column["type"]) for column in inspector.get_columns("edits", "druid")},
            {"__time": "TIMESTAMP", "page": "VARCHAR", "added": "BIGINT", "note": "VARCHAR"},
        )

    def test_query(self) -> None:
        edits = sqlalchemy.Table("edits", sqlalchemy.MetaData(), schema="druid", autoload_with=self.engine)
        total = sqlalchemy.func.sum(edits.c.added).label("total")
        with self.engine.connect() as connection:
            rows = connection.execute(sqlalchemy.select(edits.c.page, total).group_by(edits.c.page).order_by(total.desc()).limit(5))
            self.assertEqual([tuple(row) for row in rows], [("Oak", 110), ("Ash", 1)])


if __name__ == "__main__":
    unittest.main()
