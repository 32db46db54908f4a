"""Many sessions at once, and many scans in one query."""

import gzip
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.workload import FULL_LENGTH, Workload, digest

SESSIONS = 32
SECONDS, THINKING_SECONDS = (600, 1) if FULL_LENGTH else (2, 0)


def test_mixed_sessions(db, places):
    """Any error but a serialization failure, such as a deadlock or a time-out, fails this."""
    db.execute("ALTER DATABASE test SET dynframe.chunk_size = '8kB'")
    workload = Workload(db, *places)
    operations = workload.operations
    weights = [3 if operation.writes else 1 for operation in operations]

    def work(seed):
        session, chance, counts = sessions[seed], random.Random(seed), Counter()
        session.set(threads=chance.randint(1, 4), memory_limit=chance.choice(["1MB", "256MB"]))
        while not counts or time.monotonic() < deadline:
            (operation,) = chance.choices(operations, weights)
            session.execute(operation.prepare)
            session.execute(operation.statement)
            counts[operation.name.split()[0] if operation.writes else "read"] += 1
            try:
                session.execute(operation.check)
            except psycopg.errors.SerializationFailure:
                counts["overtaken by an overwrite"] += 1
            time.sleep(chance.uniform(0, THINKING_SECONDS))
        assert [notice for notice in session.notices if notice.severity == "WARNING"] == []
        return counts

    sessions = [db.connect() for _ in range(SESSIONS)]
    deadline = time.monotonic() + SECONDS
    with ThreadPoolExecutor(SESSIONS) as pool:
        counts = sum(pool.map(work, range(SESSIONS)), Counter())
    workload.finish(db)
    assert workload.store.leftovers() == []
    print(f"\n{dict(counts)}")


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
@pytest.mark.unsanitized
def test_fifty_scans_share_one_memory_limit(db, lake, format):
    """All are open at once."""
    table = lake.table("n int, s text", "t/", format=format, compression="zstd", writable=True)
    numbers = "SELECT n, repeat(md5(n::text), 4) FROM generate_series(1, 150000) n"
    db.execute(f"INSERT INTO {table} {numbers}")
    db.execute(f"CREATE FUNCTION scan() RETURNS SETOF {table} LANGUAGE sql AS 'TABLE {table}'")
    db.execute("ALTER FUNCTION scan STABLE")
    session = db.connect()
    session.set(threads=4)
    session.execute(f"TABLE {table} LIMIT 1")
    before = session.peak_megabytes()

    # Functions in the select list are read row by row, in step.
    scans, names = ", ".join(["scan()"] * 50), ", ".join(f"c{i}" for i in range(50))
    limit = f"LIMIT {'ALL' if FULL_LENGTH else 2000}"
    last = f"SELECT (c49).* FROM (SELECT {scans} {limit}) s ({names}) WHERE c0 = c49"
    assert session.value(f"SELECT {digest(last)} = {digest(f'{numbers} {limit}')}")
    growth = session.peak_megabytes() - before
    print(f"\n{format}: grew by {growth:.0f} MB")
    assert growth < 256


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_scans_fetch_again_what_they_gave_up_for_later_ones(db, s3, format):
    table = s3.table("n int, s text", "t/", format=format, max_file_size="2MB", writable=True)
    numbers = "SELECT n, md5(n::text) FROM generate_series(1, 100000) n"
    db.execute(f"INSERT INTO {table} {numbers}")
    expected = db.rows(numbers)
    db.set(memory_limit="4MB", chunk_size="8kB", threads=8)
    db.execute("BEGIN; SET cursor_tuple_fraction = 1")
    for i in range(6):
        db.execute(f"DECLARE c{i} NO SCROLL CURSOR FOR TABLE {table}; MOVE 10 c{i}")
    for i in range(6):
        assert db.rows(f"FETCH ALL c{i}") == expected[10:]


def test_empty_pieces_hold_up_no_scan(db, lake):
    """Without memory, only the piece that the backend needs next is decoded, so it must be woken
    to go past the empty one before.  Here a piece has about as many batches as a thread's task."""
    lake.put("t/a.csv.gz", gzip.compress(b"n\n" + b"0\n" * 8_000_000 + b"1\n", 1))
    table = lake.table("n int", "t/")
    db.set(memory_limit="1MB")
    db.execute("SET statement_timeout = '20s'; BEGIN")
    for i in range(3):
        db.execute(f"DECLARE c{i} NO SCROLL CURSOR FOR TABLE {table}; MOVE c{i}")
    for batches in range(59, 66):
        db.set(chunk_size=batches * 2048 * len("0\n"))
        assert db.column(f"SELECT n FROM {table} WHERE n = 1") == [1]
