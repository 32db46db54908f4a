"""What a case is, and the servers, sessions and clock that it runs with."""

import math
import os
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from bench.datasets import Dataset
from bench.engines import DuckDB, Polars, Query, Rows, create_foreign_table, usable_cores
from support.proxy import Proxy
from support.servers import Cluster, Minio

DYNFRAME, DUCKDB, POLARS, PUSHDOWN_OFF = "dynframe", "DuckDB", "Polars", "Pushdown off"
RIVALS = (DUCKDB, POLARS, PUSHDOWN_OFF)
RIVAL_OPTIONS = {name.lower().replace(" ", "-"): name for name in RIVALS}

LATENCY_SECONDS = 0.020
# DuckDB has one request in flight for each thread, so it needs many to hide latency.
DISTANT_DUCKDB_THREADS = 32
# A contender slower than this is timed once.
LONG_SECONDS = 10
FLOAT_TOLERANCE = 1e-11

Contender = Callable[[], Rows]
Figures = dict[str, str]  # a row of the report, by column heading


@dataclass(frozen=True)
class Case:
    name: str
    datasets: Iterable[Dataset]
    run: Callable[["Bench"], Figures]


@dataclass(frozen=True)
class Options:
    runs: int
    rivals: Iterable[str]
    settings: Mapping[str, str]
    cpu_time: bool

    def arguments(self) -> list[str]:
        """Those that give another run these options."""
        return [
            f"--runs={self.runs}",
            *(f"--without={key}" for key, name in RIVAL_OPTIONS.items() if name not in self.rivals),
            *(f"--set={name}={value}" for name, value in self.settings.items()),
            *(["--cpu-time"] if self.cpu_time else []),
        ]


class WrongAnswer(Exception):
    pass


def _agree(ours: Any, theirs: Any) -> bool:
    """For values, rows and lists of rows.  Sums of floats are rounded along the way."""
    if isinstance(ours, list | tuple):
        return len(ours) == len(theirs) and all(map(_agree, ours, theirs))
    if isinstance(ours, float) or isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=FLOAT_TOLERANCE)
    return bool(ours == theirs)


def _nulls_first(row: tuple[Any, ...]) -> list[tuple[bool, Any]]:
    return [(value is not None, value) for value in row]


def check_answers(answers: Mapping[str, Rows]) -> None:
    (first, expected), *others = (
        (name, sorted(rows, key=_nulls_first)) for name, rows in answers.items()
    )
    for name, rows in others:
        if not _agree(rows, expected):
            raise WrongAnswer(f"{first} gives {expected[:3]}, but {name} gives {rows[:3]}")


def show_times(seconds: Mapping[str, float]) -> Figures:
    """Each contender's time, and how many times as fast dynframe is as the faster peer."""
    figures = {name: f"{value:.3f} s" for name, value in seconds.items()}
    if peers := [seconds[name] for name in (DUCKDB, POLARS) if name in seconds]:
        figures["Speed-up"] = f"{min(peers) / seconds[DYNFRAME]:.2f}x"
    return figures


class Bench:
    """Each data set has a foreign table in the schema `public`, and one in `distant`, whose
    requests go through `proxy` and so take as long as S3's."""

    def __init__(self, cluster: Cluster, minio: Minio, proxy: Proxy, options: Options) -> None:
        self.cluster, self.minio, self.proxy, self.options = cluster, minio, proxy, options
        proxy.latency = LATENCY_SECONDS
        with cluster.connect() as admin:
            admin.execute("CREATE EXTENSION dynframe; CREATE SCHEMA distant")
            minio.create_server(admin, "near")
            minio.create_server(admin, "distant", endpoint=proxy.endpoint)
            for name, value in {"threads": usable_cores(), **options.settings}.items():
                admin.execute(f"ALTER DATABASE postgres SET dynframe.{name} = '{value}'")
        self.db = cluster.connect()

    @cached_property
    def duckdb(self) -> DuckDB:
        return DuckDB(self.minio, self.minio.endpoint, usable_cores())

    def create_tables(self, case: Case) -> None:
        for dataset in case.datasets:
            if self.db.value("SELECT to_regclass(%s)", [dataset.name]) is None:
                create_foreign_table(self.db, dataset, "public", "near")
                create_foreign_table(self.db, dataset, "distant", "distant")

    def contenders(self, query: Query, *, distant: bool = False) -> dict[str, Contender]:
        """dynframe, and the peers that can put the query."""
        endpoint = self.proxy.endpoint if distant else self.minio.endpoint
        duckdb = DuckDB(self.minio, endpoint, DISTANT_DUCKDB_THREADS) if distant else self.duckdb
        contenders: dict[str, Contender] = {
            DYNFRAME: partial(self.db.rows, query.for_dynframe("distant" if distant else "public")),
            DUCKDB: partial(duckdb.run, query),
        }
        if query.polars:
            contenders[POLARS] = partial(Polars(self.minio, endpoint).run, query)
        return contenders

    def without_pushdown(self, sql: str) -> Rows:
        with self.db.connection.transaction():
            self.db.execute("SET LOCAL dynframe.enable_pushdown = off")
            return self.db.rows(sql)

    def _clock(self) -> float:
        if not self.options.cpu_time:
            return time.perf_counter()
        # The peers run in this process, and dynframe in the backend.
        fields = Path(f"/proc/{self.db.pid}/stat").read_text().rpartition(")")[2].split()
        return time.process_time() + (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def race(
        self, contenders: Mapping[str, Contender], prepare: Callable[[], object] = lambda: None
    ) -> dict[str, float]:
        """Median seconds after a round to warm up, with every answer checked.  Contenders take
        turns, so that drift affects them alike.  `prepare` runs before each, untimed."""
        times: dict[str, list[float]] = {
            name: [] for name in contenders if name not in RIVALS or name in self.options.rivals
        }
        answers = {}
        for _ in range(1 + self.options.runs):
            for name, earlier in times.items():
                if earlier and earlier[0] > LONG_SECONDS:
                    continue
                prepare()
                start = self._clock()
                answers[name] = contenders[name]()
                earlier.append(self._clock() - start)
            check_answers(answers)
        return {name: statistics.median(each[1:] or each) for name, each in times.items()}
