"""Has Superset itself list tables, and write and run charts' queries, on the server at OGHAM_URL."""

import os
import secrets
import tempfile
import unittest
from datetime import datetime
from typing import Any

import check_pydruid


def setUpModule() -> None:
    check_pydruid.setUpModule()
    os.environ["SUPERSET_HOME"] = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    os.environ["SUPERSET_SECRET_KEY"] = secrets.token_hex()
    # Superset reads its variables on import, and its models need an application.
    from superset import db
    from superset.app import create_app

    unittest.enterModuleContext(create_app().test_request_context())
    from flask_appbuilder import Model

    Model.metadata.create_all(db.engine)


class Superset(unittest.TestCase):
    def setUp(self) -> None:
        from superset.connectors.sqla.models import SqlaTable, SqlMetric, TableColumn
        from superset.models.core import Database

        self.database = Database(database_name="ogham", sqlalchemy_uri=check_pydruid.SQLALCHEMY_URL, extra="{}")
        self.table = SqlaTable(table_name="edits", schema="druid", database=self.database, main_dttm_col="__time")
        self.table.metrics = [SqlMetric(metric_name="total", expression="SUM(added)")]
        self.table.columns = [
            TableColumn(column_name=column["column_name"], type=column["type"], is_dttm=column["is_dttm"])
            for column in self.table.external_metadata()
        ]
        for column in self.table.columns:  # as Superset does for a new data set, since pydruid calls a timestamp LONG
            self.database.db_engine_spec.alter_new_orm_column(column)

    def chart(self, **options: Any) -> list[list[Any]]:
        query = {
            "granularity": "__time",
            "from_dttm": datetime(2024, 1, 1),
            "to_dttm": datetime(2024, 2, 1),
            "metrics": ["total"],
            "orderby": [("total", False)],
            "is_timeseries": True,
            "filter": [],
            "extras": {"time_grain_sqla": "P1D"},
            "row_limit": 10000,
        }
        result = self.table.query(query | options)
        self.assertIsNone(result.error_message, result.query)
        return result.df.values.tolist()

    def test_listing(self) -> None:
        with self.database.get_inspector() as inspector:
            self.assertEqual(self.database.db_engine_spec.get_table_names(self.database, inspector, "druid"), {"edits"})
        self.assertEqual([column.column_name for column in self.table.columns if column.is_dttm], ["__time"])
        self.assertCountEqual(self.table.values_for_column("page"), ["Ash", "Oak"])

    def test_every_time_grain(self) -> None:
        for grain in self.database.db_engine_spec.get_time_grain_expressions():
            with self.subTest(grain):
                self.assertEqual(sum(total for _, total in self.chart(extras={"time_grain_sqla": grain})), 111)

    def test_line_chart_of_the_top_series(self) -> None:
        rows = self.chart(columns=["page"], series_columns=["page"], series_limit=1)
        self.assertCountEqual(rows[0], ["Oak", check_pydruid.TUESDAY, 100])
        self.assertEqual([row[-1] for row in rows], [100, 10])

    def test_filtered_table(self) -> None:
        filters = [{"col": "page", "op": "IN", "val": ["Ash", "it's"]}, {"col": "added", "op": ">=", "val": 1}]
        self.assertEqual(self.chart(columns=["page"], is_timeseries=False, filter=filters), [["Ash", 1]])


if __name__ == "__main__":
    unittest.main()
