"""What other sessions, and the session itself, can see of its work."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from support.proxy import before, s3_error

AMOUNTS = "objects_done, objects_total, bytes_done, bytes_total, rows_done, rows_total"
PROGRESS = f"SELECT table_name::text, operation, {AMOUNTS} FROM dynframe.progress"


def await_rows(db, query, expected):
    deadline = time.monotonic() + 20
    while db.rows(query) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert db.rows(query) == expected


def await_wait_event(db, session, name):
    is_named = db.connection.info.server_version >= 170000
    query = f"SELECT wait_event FROM pg_stat_activity WHERE pid = {session.pid}"
    await_rows(db, query, [(name if is_named else "Extension",)])


@contextmanager
def held_up(session, statement, proxy, when):
    """Run a statement, whose first request of some kind waits until the block ends."""
    gate = threading.Event()
    proxy.inject(before(gate.wait), when)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(session.execute, statement)
        try:
            yield result
        finally:
            gate.set()
        result.result()


def test_a_long_scan_knows_its_total_early(db, s3, proxy):
    for n in range(10, 40):
        s3.put(f"t/team=t{n}/a.csv", "n\n1\n2\n")
    s3.table("n int, team text", "t/", name="t", partition_by="team")
    scanner = db.connect()
    scanner.set(max_requests=2)
    with held_up(scanner, "TABLE t", proxy, lambda request: "t15/a" in request.path) as result:
        totals = "SELECT pid, objects_done, objects_total, bytes_total, rows_total"
        await_rows(db, f"{totals} FROM dynframe.progress", [(scanner.pid, 5, 30, 180, 60)])
        assert db.value(
            "SELECT bytes_done BETWEEN 30 AND 60 AND rows_done BETWEEN 10 AND 20"
            " FROM dynframe.progress"
        )
        await_wait_event(db, scanner, "DynframeScan")
    assert result.result().fetchall() == [(n, f"t{t}") for t in range(10, 40) for n in (1, 2)]
    assert db.rows(PROGRESS) == []


def test_a_write_and_its_commit(db, s3, proxy):
    s3.table("n int", "t/", name="t", format="csv", writable=True)
    writer = db.connect()
    with held_up(writer, "BEGIN; INSERT INTO t SELECT generate_series(1, 9)", proxy, "PUT"):
        await_rows(db, PROGRESS, [("t", "write", None, None, 0, None, 9, None)])
        await_wait_event(db, writer, "DynframeWrite")
    assert db.rows(PROGRESS) == []
    with held_up(writer, "COMMIT", proxy, "POST"):
        await_wait_event(db, writer, "DynframePublish")


@pytest.fixture
def reader(db, lake):
    """Ann's session, in the middle of a scan."""
    lake.put("t/a.csv", "n\n1\n2\n")
    lake.table("n int", "t/", name="t")
    db.execute("CREATE ROLE ann LOGIN IN ROLE pg_read_server_files; GRANT SELECT ON t TO ann")
    ann = db.connect(user="ann")
    ann.execute("BEGIN; DECLARE c CURSOR FOR TABLE t; FETCH c")
    return ann


def test_a_role_sees_the_sessions_that_pg_stat_activity_shows_it(db, reader):
    db.execute("CREATE ROLE bob LOGIN")
    bob, pids = db.connect(user="bob"), "SELECT pid FROM dynframe.progress"
    assert db.connect(user="ann").column(pids) == db.column(pids) == [reader.pid]
    assert bob.column(pids) == bob.column(pids + "()") == []
    db.execute("GRANT pg_read_all_stats TO bob")
    assert bob.column(pids) == [reader.pid]
    assert db.connect(dbname="template1").column(pids) == []


def test_work_that_ends_abruptly_is_no_longer_shown(db, reader):
    for n in range(20):
        reader.execute(f"DECLARE c{n} CURSOR FOR TABLE t; FETCH c{n}")
    assert len(db.rows(PROGRESS)) == 8
    reader.error("SELECT 1 / 0")
    reader.execute("ROLLBACK")
    assert db.rows(PROGRESS) == []

    reader.execute("BEGIN; DECLARE c CURSOR FOR TABLE t; FETCH c")
    assert len(db.rows(PROGRESS)) == 1
    assert db.value("SELECT pg_terminate_backend(%s, 20000)", (reader.pid,))
    assert db.rows(PROGRESS) == []


def test_stats_count_writes(db, s3, proxy):
    s3.table("n int, d int", "t/", name="t", format="csv", partition_by="d", writable=True)
    proxy.inject(s3_error(503, "SlowDown"), "PUT")
    db.execute("INSERT INTO t SELECT n, n % 2 FROM generate_series(1, 6) n")
    counts = "write_requests, retries, objects_written, bytes_written, rows_written"
    assert db.rows(f"SELECT {counts} FROM dynframe.stats()") == [(len(proxy.requests), 1, 2, 16, 6)]
