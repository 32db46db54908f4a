"""How far a backend's resident memory grows while it reads far more than its limit."""

import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.cases.common import TOTALS, scaled
from bench.datasets import LargeObject, SmallObjects
from bench.runner import DYNFRAME, Bench, Case, Figures, check_answers


def peak_megabytes(pid: int) -> int:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) // 1024


def run(source: LargeObject | SmallObjects, limit: str | None, bench: Bench) -> Figures:
    # A scan reads further ahead in a slower store, so all sizes must start from MinIO's cache.
    bench.db.rows(f"SELECT count(*) FROM {source.name}")
    with bench.cluster.connect() as db:
        db.execute("LOAD 'dynframe'")
        if limit:
            db.set(memory_limit=limit)
        idle = peak_megabytes(db.pid)
        start = time.perf_counter()
        # OFFSET 0 leaves the sums to PostgreSQL, so that the scan runs ahead and fills its buffers.
        count, _ = db.rows(f"{TOTALS} FROM (SELECT amount FROM {source.name} OFFSET 0) rows")[0]
        seconds = time.perf_counter() - start
        check_answers({DYNFRAME: [(count,)], "the generator": [(source.rows,)]})
        return {
            "memory_limit": db.value("SHOW dynframe.memory_limit"),
            "Idle": f"{idle} MB",
            "Peak above idle": f"{peak_megabytes(db.pid) - idle} MB",
            "Time": f"{seconds:.1f} s",
        }


def cases(scale: float) -> Iterator[Case]:
    sources: dict[str, LargeObject | SmallObjects] = {
        "500mb-object": LargeObject("csv", scaled(10, scale)),
        "5gb-object": LargeObject("csv", scaled(100, scale)),
        "100k-objects": SmallObjects("csv", scaled(100, scale), 1000, rows_an_object=10),
    }
    for name, source in sources.items():
        yield Case(f"memory/{name}", [source], partial(run, source, None))
        yield Case(f"memory/{name}-32mb", [source], partial(run, source, "32MB"))
