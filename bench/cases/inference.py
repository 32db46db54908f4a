"""Finding the columns: from a sample, and from every record."""

from collections.abc import Iterator
from functools import partial

from bench.cases.common import events
from bench.datasets import Dataset
from bench.engines import Rows
from bench.runner import DUCKDB, DYNFRAME, Bench, Case, Figures, show_times

NAMES = "SELECT attname FROM pg_attribute WHERE attrelid = 'inferred'::regclass AND attnum > 0"


def duckdb_names(bench: Bench, source: Dataset, options: str) -> Rows:
    read = f"read_{source.format}('{source.glob}', {options})"
    return bench.duckdb.connection.execute(
        f"SELECT column_name FROM (DESCRIBE FROM {read})"
    ).fetchall()


def run_create(source: Dataset, bench: Bench) -> Figures:
    """Both look at many objects, so that they would find a column that only some have."""

    def create() -> Rows:
        with bench.db.connection.transaction(force_rollback=True):
            bench.db.create_table("inferred", "", "near", location=source.location)
            return bench.db.rows(NAMES)

    peer = partial(duckdb_names, bench, source, "union_by_name = true")
    return show_times(bench.race({DYNFRAME: create, DUCKDB: peer}))


def run_describe(source: Dataset, bench: Bench) -> Figures:
    sql = f"SELECT DISTINCT path FROM dynframe.describe('{source.name}') WHERE path !~ '[.[]'"
    everything = "union_by_name = true, sample_size = -1, hive_partitioning = false"
    peer = partial(duckdb_names, bench, source, everything)
    return show_times(bench.race({DYNFRAME: partial(bench.db.rows, sql), DUCKDB: peer}))


def cases(scale: float) -> Iterator[Case]:
    for extension in ["csv", "json", "parquet"]:
        source = events(extension, scale)
        yield Case(f"infer/{extension}", [source], partial(run_create, source))
    for extension in ["csv", "json"]:
        source = events(extension, scale)
        yield Case(f"describe/{extension}", [source], partial(run_describe, source))
