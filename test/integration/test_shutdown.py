"""A fast shutdown of a busy cluster is clean, and loses nothing."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.servers import start_cluster
from support.workload import FULL_LENGTH, Workload

SESSIONS = 8


@pytest.fixture(scope="module")
def cluster():
    """One of its own, since a restarted server is no longer stopped by its script."""
    with start_cluster() as cluster:
        cluster.add_extension()
        yield cluster
        cluster.stop("immediate")


def test_fast_shutdown(db, cluster, places):
    def work(session, chance):
        while True:
            operation = chance.choice(workload.operations)
            for statement in operation.prepare, operation.statement:
                if (error := session.attempt(statement)) is not None:
                    return error.sqlstate

    workload, chance, longest = Workload(db, *places), random.Random(1), 0
    for _ in range(20 if FULL_LENGTH else 1):
        sessions = [(db.connect(), random.Random(chance.random())) for _ in range(SESSIONS)]
        with ThreadPoolExecutor(SESSIONS) as pool:
            running = [pool.submit(work, *arguments) for arguments in sessions]
            time.sleep(chance.uniform(0.2, 0.5))
            start = time.monotonic()
            cluster.stop("fast")
            longest = max(longest, time.monotonic() - start)
        cluster.start_again()
        assert {future.result() for future in running} <= {"57P01", ""}
        workload.finish(db.connect())
    assert "not properly shut down" not in cluster.log()
    print(f"\nthe longest shutdown took {longest * 1000:.0f} ms")
