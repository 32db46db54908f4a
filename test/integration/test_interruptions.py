"""Every kind of statement is cut short at random moments, and leaves nothing half done."""

import os
import random
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from support.servers import resources, wait_until
from support.shortage import FOR_EVER, OUT_OF_MEMORY, Shortage
from support.workload import FULL_LENGTH, Workload

CANCELED, TERMINATED, DIVISION_BY_ZERO, LOST = "57014", "57P01", "22012", ""

ROUNDS = 10 if FULL_LENGTH else 1
SMALL, LARGE = 2000, 200_000  # rows

# Only a hang takes so long, even on a busy machine.
PATIENCE_SECONDS = 30


@pytest.fixture
def size():
    return SMALL


@pytest.fixture
def workload(db, places, size):
    db.execute("ALTER DATABASE test SET dynframe.chunk_size = '8kB'")
    db.execute("ALTER DATABASE test SET client_connection_check_interval = '100ms'")
    return Workload(db, *places, size)


@pytest.fixture
def shortage(db, workload, shortage_library):
    return Shortage(db.connect(), shortage_library)


def seconds_of(session, operation):
    session.execute(operation.prepare)
    start = time.monotonic()
    session.execute(operation.statement)
    return time.monotonic() - start


def calls_of(shortage, resource, operation):
    shortage.session.execute(operation.prepare)
    shortage.refuse(resource)
    shortage.session.execute(operation.statement)
    return shortage.refuse(resource)


def moments(workload, rounds=ROUNDS):
    """Yield operations, each with a time within it, and check each afterwards."""
    chance = random.Random(1)
    for operation in workload.operations:
        seconds = seconds_of(workload.db, operation)
        for _ in range(rounds * (1 + 2 * operation.writes)):
            workload.db.execute(operation.prepare)
            yield operation, chance.uniform(0, seconds)
            workload.db.execute(operation.check)
    workload.finish(workload.db)


def cancel(db, session):
    db.execute(f"SELECT pg_cancel_backend({session.pid})")


def terminate(db, session):
    process = Path(f"/proc/{session.pid}")
    db.execute(f"SELECT pg_terminate_backend({process.name})")
    wait_until(lambda: not process.exists())


def drop_client(db, session):
    process = Path(f"/proc/{session.pid}")
    with socket.socket(fileno=os.dup(session.connection.fileno())) as client:
        client.shutdown(socket.SHUT_RDWR)
    wait_until(lambda: not process.exists())


OUTCOMES = {cancel: {CANCELED}, terminate: {TERMINATED, LOST}, drop_client: {LOST}}


@pytest.mark.parametrize(
    ("interrupts", "size"),
    [*(([one], SMALL) for one in OUTCOMES), (OUTCOMES, LARGE)]
    if FULL_LENGTH
    else [(OUTCOMES, SMALL)],
)
def test_interrupted_from_outside(db, workload, interrupts, size):
    chance = random.Random(1)
    latencies = []
    with ThreadPoolExecutor(1) as pool:
        for operation, seconds in moments(workload, ROUNDS if size == SMALL else 1):
            interrupt = chance.choice(list(interrupts))
            with db.connect() as session:
                session.execute("SELECT FROM in_csv LIMIT 1")
                running = pool.submit(session.attempt, operation.statement)
                wait([running], seconds)
                start = time.monotonic()
                interrupt(db, session)
                if (error := running.result(PATIENCE_SECONDS)) is not None:
                    latencies.append((time.monotonic() - start) * 1000)
                    assert error.sqlstate in OUTCOMES[interrupt], (operation.name, error)
    median = statistics.median(latencies)
    print(f"\n{len(latencies)} struck: median {median:.0f} ms, longest {max(latencies):.0f} ms")


def doomed(operation, seconds=PATIENCE_SECONDS):
    """It is timed out, or else fails at its very end."""
    timeout = f"SET LOCAL statement_timeout = {1 + int(seconds * 1000)}"
    return f"{timeout}; {operation.statement}; SELECT 1 / 0"


def test_a_failed_subtransaction_spares_the_rest(db, workload):
    """A cursor and a write from before the savepoint go on."""
    workload.store.table("n int", "outer/", name="outer_rows", format="csv", writable=True)
    count = db.value("SELECT count(*) FROM heap")
    committed, outcomes = 0, set()
    for operation, seconds in moments(workload):
        db.execute("BEGIN; DECLARE c NO SCROLL CURSOR FOR TABLE in_csv_gzip; MOVE 10 IN c")
        db.execute("INSERT INTO outer_rows VALUES (1); SAVEPOINT s")
        outcomes.add(db.error(doomed(operation, seconds)).sqlstate)
        db.execute("ROLLBACK TO s")
        assert db.execute("MOVE ALL IN c").rowcount == count - 10
        if error := db.attempt("COMMIT"):
            assert operation.name in ("load", "job shipped"), error  # no savepoints there
        else:
            committed += 1
    assert outcomes - {DIVISION_BY_ZERO} == {CANCELED}
    assert db.value("SELECT count(*) FROM outer_rows") == committed


def errors_for_lack_of(resource, workload, shortage):
    """Refuse one call, or all from there on, at several places in each operation."""
    session, chance, errors = shortage.session, random.Random(1), []
    for operation in workload.operations:
        calls = calls_of(shortage, resource, operation)
        tries = (100 if FULL_LENGTH else 2) * (1 + 2 * operation.writes)
        for after in chance.sample(range(calls), min(calls, tries)):
            session.execute(operation.prepare)
            with shortage.of(resource, after, chance.choice([1, FOR_EVER])):
                errors.append(session.attempt(operation.statement))
            session.execute(operation.check)
    workload.finish(session)
    print(f"\n{len(errors)} statements lacked {resource}")
    assert any(errors)
    return [error for error in errors if error is not None]


def test_failed_allocations(workload, shortage):
    if FULL_LENGTH:
        workload.add_spilling_write()
    errors = errors_for_lack_of("memory", workload, shortage)
    assert [error for error in errors if error.sqlstate != OUT_OF_MEMORY] == []


@pytest.mark.parametrize("places", ["lake postgres"], indirect=True)
def test_a_full_disk(db, workload, shortage):
    workload.add_spilling_write()
    errors = errors_for_lack_of("disk", workload, shortage)
    assert {error.message.rpartition(": ")[2] for error in errors} == {"No space left on device"}
    assert workload.store.leftovers() == []

    # Its temporary files are PostgreSQL's.
    (relationalize,) = (one for one in workload.operations if one.name == "relationalize")
    limited = f"SET LOCAL temp_file_limit = '8kB'; {relationalize.statement}"
    assert "temp_file_limit" in db.error(limited).message.replace('"', "")
    db.execute(relationalize.check)


@pytest.mark.parametrize("size", [200])
@pytest.mark.unsanitized
def test_failing_statements_leak_nothing(workload, shortage):
    session, chance = shortage.session, random.Random(1)
    session.set(max_requests=4)
    sizes = [
        (operation, seconds_of(session, operation), calls_of(shortage, "memory", operation))
        for operation in workload.operations
    ]

    def run(statements):
        for operation, seconds, calls in chance.choices(sizes, k=statements // 2):
            session.execute(operation.prepare)
            if chance.random() < 0.5:
                session.error(doomed(operation, chance.uniform(0, seconds)))
            else:
                with shortage.of("memory", chance.randrange(calls), 1):
                    session.error(doomed(operation))
            session.execute(operation.statement)
        workload.finish(session)
        measures = (*resources(session.pid), shortage.live_blocks())
        print(f"\nafter {statements} more, threads, descriptors, kB and blocks: {measures}")
        return measures

    before = run(1000 if FULL_LENGTH else 20)
    after = run(10_000 if FULL_LENGTH else 100)

    # Idle connections come and go, each with a block.  Some freed memory is kept for reuse.
    for old, new, slack in zip(before, after, (0, 4, 10 * 1024, 4), strict=True):
        assert new <= old + slack


@pytest.mark.unsanitized
def test_an_idle_session_gives_its_buffers_back(db, lake):
    table = lake.table("n int, s text", "t/", format="csv", partition_by="n", writable=True)
    *_, before = resources(db.pid)
    rows = "SELECT n % 20, repeat('x', 1000) FROM generate_series(1, 100000) n"
    db.execute(f"INSERT INTO {table} {rows}")
    assert db.peak_megabytes() > 64
    wait_until(lambda: resources(db.pid)[2] < before + 32 * 1024)
