"""INSERT ... SELECT into a heap table, against the same from another heap table."""

from collections.abc import Iterator
from functools import partial

from bench.cases.common import TOTALS, events
from bench.datasets import Dataset
from bench.engines import Query, Rows
from bench.runner import DUCKDB, DYNFRAME, Bench, Case, Figures, check_answers, show_times

HEAP = "From a heap table"


def run(source: Dataset, bench: Bench) -> Figures:
    db = bench.db

    def load(table: str) -> Rows:
        return [(db.execute(f"INSERT INTO target SELECT * FROM {table}").rowcount,)]

    def prepare() -> None:
        db.execute("TRUNCATE target")
        db.execute("CHECKPOINT")

    # Keep checkpoints and vacuums out of the timed runs.
    db.execute("ALTER SYSTEM SET max_wal_size = '16GB'")
    db.execute("SELECT pg_reload_conf()")
    db.execute(f"CREATE TABLE target (LIKE {source.name}) WITH (autovacuum_enabled = off)")
    db.execute(f"CREATE TABLE heap AS TABLE {source.name}")
    db.execute("VACUUM (FREEZE, ANALYZE) heap")

    seconds = bench.race(
        {HEAP: partial(load, "heap"), DYNFRAME: partial(load, source.name)}, prepare
    )
    summary = TOTALS + ", max(ts), max(url), max(d) FROM "
    check_answers(
        {
            DYNFRAME: db.rows(summary + "target"),
            DUCKDB: bench.duckdb.run(Query({"events": source}, summary + "{events}")),
        }
    )
    db.execute("DROP TABLE target, heap")
    return {**show_times(seconds), "Time ratio": f"{seconds[DYNFRAME] / seconds[HEAP]:.2f}"}


def cases(scale: float) -> Iterator[Case]:
    source = events("csv", scale)
    yield Case("load/csv", [source], partial(run, source))
