"""Queries whose time goes into requests, not into parsing.

Polars sits out those on partitions: it reads d= folders only for Parquet.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench.cases.common import TOTALS, filter_query, scaled
from bench.datasets import SmallObjects, day
from bench.engines import Query, Rows
from bench.runner import DYNFRAME, Bench, Case, Figures, show_times


def run(query: Query, dynframe_query: Query, bench: Bench) -> Figures:
    counts = {}

    def run_and_count() -> Rows:
        rows = bench.db.rows(dynframe_query.for_dynframe("distant"))
        counts.update({kind: str(len(bench.proxy.seen(kind))) for kind in ("LIST", "GET")})
        return rows

    contenders = {**bench.contenders(query, distant=True), DYNFRAME: run_and_count}
    seconds = bench.race(contenders, bench.proxy.clear)
    return {**counts, **show_times(seconds)}


def case(name: str, query: Query, dynframe_sql: str | None = None) -> Case:
    dynframe_query = replace(query, sql=dynframe_sql or query.sql)
    return Case(name, query.tables.values(), partial(run, query, dynframe_query))


def join_case(days: SmallObjects) -> Case:
    """A join to two dates, which dynframe finds in a heap table and DuckDB in its query."""
    dates = f"dates (d) AS (VALUES (date '{day(days.days // 3)}'), (date '{day(days.days // 2)}'))"
    join = Query({"days": days}, TOTALS + " FROM {days} JOIN dates USING (d)")

    def run_with_table(bench: Bench) -> Figures:
        bench.db.execute(f"CREATE TEMP TABLE {dates}; ANALYZE dates")
        return run(replace(join, sql=f"WITH {dates} {join.sql}"), join, bench)

    return Case("listing/join", [days], run_with_table)


def cases(scale: float) -> Iterator[Case]:
    days = SmallObjects("csv", days=scaled(3650, scale), objects_a_day=4, rows_an_object=50)
    logs = SmallObjects("json.gz", days=scaled(20, scale), objects_a_day=100, rows_an_object=200)

    def where(condition: str) -> Query:
        return Query({"days": days}, f"{TOTALS} FROM {{days}} WHERE {condition}")

    latest = where("d = (SELECT max(d) FROM {days})")

    yield case("listing/one-day", where(f"d = date '{day(days.days // 2)}'"))
    yield case("listing/latest", latest, where("d = dynframe.latest_partition('{days}')::date").sql)
    yield case("listing/max", latest)
    yield join_case(days)
    yield case("listing/small-objects", filter_query(logs))
