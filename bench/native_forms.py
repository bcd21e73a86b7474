"""Queries of sets/ as native JSON, for those that have such a form. Each takes the values drawn for a round."""

import re
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def query(kind: str, during: str | None, **fields: Any) -> Json:
    """During is a drawn time range, in its SQL form."""
    interval = "/".join(re.findall(r"'(.*?)'", during)).replace(" ", "T") if during else "1000/3000"
    return {"queryType": kind, "intervals": [interval], "granularity": "all"} | fields


def measures(*specs: str) -> list[Json]:
    """A spec is "count", or an aggregator's type and then an expression. The results are named m0, m1 and so on."""
    def measure(kind: str, _: str, of: str) -> Json:
        return {"type": kind} | ({} if not of else {"fieldName" if of.isidentifier() else "expression": of})

    return [measure(*spec.partition(" ")) | {"name": f"m{i}"} for i, spec in enumerate(specs)]


def series(during: str, *specs: str, **fields: Any) -> Json:
    return query("timeseries", during, aggregations=measures(*specs), **fields)


def top(during: str, dimension: str | Json, count: int, *specs: str, **fields: Any) -> Json:
    return query("topN", during, dimension=dimension, threshold=count, metric="m0", aggregations=measures(*specs), **fields)


def groups(during: str, dimensions: list[Any], *specs: str, most: int = 0, **fields: Any) -> Json:
    """With most, it keeps that many groups, by the first measure and then by the dimensions."""
    limit = {"limitSpec": {"type": "default", "limit": most, "columns": [{"dimension": "m0", "direction": "descending", "dimensionOrder": "numeric"}]}}
    return query("groupBy", during, dimensions=dimensions, aggregations=measures(*specs), **fields) | (limit if most else {})


def scan(columns: str, where: Json, **fields: Any) -> Json:
    return query("scan", None, columns=columns.split(), filter=where, resultFormat="compactedList", **fields)


def long(name: str) -> Json:
    return {"type": "default", "dimension": name, "outputName": name, "outputType": "LONG"}


def equals(column: str, value: Any) -> Json:
    return {"type": "equals", "column": column, "matchValue": value, "matchValueType": "STRING" if isinstance(value, str) else "LONG"}


def holds(expression: str) -> Json:
    return {"type": "expression", "expression": expression}


def both(*filters: Json) -> Json:
    return {"type": "and", "fields": filters}


NATIVE: dict[str, dict[str, Callable[[Json], Json]]] = {
    "ads": {
        "totals_filtered": lambda v: series(v["all"], "count", "doubleSum revenue", filter=both(equals("country", v["country"]), equals("device", "phone"))),
        "hourly": lambda v: series(v["all"], "longSum impressions", "doubleSum revenue", granularity="hour"),
        "minutely_one_publisher": lambda v: series(v["day"], "count", "doubleSum revenue", granularity="minute", filter=equals("publisher", v["publisher"])),
        "top_countries": lambda v: top(v["all"], "country", 10, "doubleSum revenue", "longSum clicks", filter=holds("revenue > 0")),
        "top_sites": lambda v: top(v["all"], "site", 50, "doubleSum bid_price"),
        "top_users": lambda v: top(v["all"], "user_id", 10, "count"),
        "campaign_report": lambda v: groups(
            v["all"], ["campaign", "placement"], "longSum impressions", "longSum clicks", "doubleSum revenue", filter=equals("advertiser", v["advertiser"])),
        "three_dimensions": lambda v: groups(v["all"], ["exchange", "device", "creative_size"], "count", "doubleMax bid_price"),
        "publisher_by_advertiser": lambda v: groups(v["all"], ["publisher", "advertiser"], "count", most=100),
        "site_search": lambda v: top(v["all"], "site", 20, "count", filter={"type": "like", "dimension": "site", "pattern": f"%{v['syllables']}%"}),
        "one_user": lambda v: scan("__time event site campaign bid_price", equals("user_id", v["user"]), order="ascending")},
    "sales": {
        "discount_revenue": lambda v: series(v["all"], "doubleSum price * discount", filter=holds("discount >= 0.05 && discount <= 0.07 && quantity < 24")),
        "profit_by_week": lambda v: groups(v["all"], ["nation"], "doubleSum price - cost", granularity="week", filter=equals("area", v["area"])),
        "late_shipments": lambda v: groups(v["all"], ["ship_mode"], "longSum if(days_to_ship > days_promised, 1, 0)", "count"),
        "best_customers": lambda v: top(v["all"], long("customer_id"), 20, "doubleSum price * (1 - discount)", filter=equals("return_flag", "R")),
        "large_orders": lambda v: groups(
            v["all"], [long("order_id")], "longSum quantity", most=100, having={"type": "greaterThan", "aggregation": "m0", "value": 185}),
        "one_order": lambda v: scan("line part_id price", equals("order_id", v["order"]), orderBy=[{"columnName": "line", "order": "ascending"}])},
    "visits": {
        "busiest_visitors": lambda v: top(v["all"], long("visitor_id"), 10, "count"),
        "visitor_and_phrase": lambda v: groups(v["all"], [long("visitor_id"), "phrase"], "count", most=10),
        "top_urls": lambda v: top(v["all"], "url", 10, "count"),
        "urls_of_one_site": lambda v: top(v["day"], "url", 10, "count", filter=equals("site_id", v["site"])),
        "one_visitor": lambda v: scan("view_id url", equals("visitor_id", v["visitor"]), orderBy=[{"columnName": "view_id", "order": "ascending"}])}}
