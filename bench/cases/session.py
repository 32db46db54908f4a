"""Connecting, loading the extension and reading one small object."""

from collections.abc import Iterator
from functools import partial

from bench.cases.common import filter_query
from bench.datasets import SmallObjects
from bench.engines import DuckDB, Query, Rows, usable_cores
from bench.runner import DUCKDB, DYNFRAME, Bench, Case, Contender, Figures, show_times


def run(query: Query, bench: Bench) -> Figures:
    def in_new_session() -> Rows:
        with bench.cluster.connect() as db:
            return db.rows(query.for_dynframe())

    def in_new_duckdb() -> Rows:
        return DuckDB(bench.minio, bench.minio.endpoint, usable_cores()).run(query)

    contenders: dict[str, Contender] = {
        DYNFRAME: in_new_session,
        "In an open session": partial(bench.db.rows, query.for_dynframe()),
        DUCKDB: in_new_duckdb,
    }
    return show_times(bench.race(contenders))


def cases(scale: float) -> Iterator[Case]:
    query = filter_query(SmallObjects("csv", days=1, objects_a_day=1, rows_an_object=1000))
    yield Case("session/first-query", query.tables.values(), partial(run, query))
