"""Many sessions at once, and many scans in one query."""

import gzip
import io
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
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


def put_parquet(lake, key, table, **options):
    pq.write_table(table, data := io.BytesIO(), **options)
    lake.put(key, data.getvalue())


@pytest.mark.unsanitized
def test_scans_left_open_by_limits_give_back_large_pages(db, lake):
    """A page is a whole column chunk, as DuckDB writes it.  Each scan needs 16 MB of them."""
    chance = random.Random(1)
    texts = [chance.randbytes(40).hex() for _ in range(100_000)]
    pages = {"data_page_size": 1 << 30, "max_rows_per_page": 1 << 30, "use_dictionary": False}
    put_parquet(lake, "t/a.parquet", pa.table({"s": texts}), compression="zstd", **pages)
    table = lake.table("s text", "t/")
    session = db.connect()
    session.execute(f"TABLE {table} LIMIT 1")
    before = session.peak_megabytes()

    query = " UNION ALL ".join(f"(TABLE {table} OFFSET {i} LIMIT 1)" for i in range(50))
    assert session.column(query) == texts[:50]
    assert session.peak_megabytes() - before < 256


@pytest.mark.parametrize("seed", range(6))
def test_suspended_scans_go_on_where_they_were(db, s3, seed):
    """Cursors take turns with too little memory, over row groups that are small or that have to
    be cut, and with rows and pages that a condition skips."""
    chance, count = random.Random(seed), 40_000
    for file in range(2):
        numbers = range(file * count, (file + 1) * count)
        columns = {
            "n": numbers,
            "s": [chance.randbytes(20).hex() if n % 7 else None for n in numbers],
            "l": [[n] * (n % 3) for n in numbers],
        }
        put_parquet(
            s3,
            f"t/{file}" + chance.choice(["", ".parquet"]),
            pa.table(columns),
            row_group_size=chance.choice([3000, 25_000, count]),
            data_page_size=chance.choice([1 << 10, 1 << 20]),
            use_dictionary=chance.random() < 0.5,
            write_page_index=chance.random() < 0.5,
        )
    table = s3.table("n int, s text, l int[], r bigint OPTIONS (metadata 'row_number')", "t/")
    conditions = ["true", "n % 5 = 1", "n BETWEEN 9000 AND 17000 OR n BETWEEN 21000 AND 60000"]
    queries = [f"SELECT * FROM {table} WHERE {condition}" for condition in conditions]
    expected = [db.rows(query) for query in queries]
    db.set(memory_limit=chance.choice(["1MB", "4MB"]), chunk_size="64kB", threads=3)

    def read(turns):
        """Gives the rows that were counted."""
        before = db.value("SELECT rows_read FROM dynframe.stats()")
        db.execute("BEGIN; SET LOCAL cursor_tuple_fraction = 1")
        found = [[] for _ in queries]
        for i, query in enumerate(queries):
            db.execute(f"DECLARE c{i} NO SCROLL CURSOR FOR {query}")
        while found != expected:
            i = chance.randrange(len(queries))
            more = db.rows(f"FETCH {turns()} c{i}")
            assert more == expected[i][len(found[i]) :][: len(more) or 1]
            found[i] += more
        for i in range(len(queries)):
            assert db.rows(f"FETCH c{i}") == []
        db.execute("COMMIT")
        return db.value("SELECT rows_read FROM dynframe.stats()") - before

    assert read(lambda: chance.randint(1, 9000)) == read(lambda: "ALL")


@pytest.mark.parametrize(("on_error", "bad_every"), [("stop", 40_000), ("ignore", 200)])
def test_a_suspended_scan_meets_the_same_bad_rows(db, lake, s3, proxy, on_error, bad_every):
    """With one thread, the cursor's work is over once another scan has had its turn.  The scan
    after that has to wait for the proxy, and so suspends the cursor."""
    chance, count = random.Random(1), 40_000
    columns = {
        "n": ["bad" if n % bad_every == 0 else str(n) for n in range(1, count + 1)],
        "s": [chance.randbytes(20).hex() for _ in range(count)],
    }
    put_parquet(lake, "t/a.parquet", pa.table(columns), use_dictionary=False)
    table = lake.table("n int, s text", "t/", on_error=on_error)
    s3.put("other/a.csv", "n\n1\n")
    other = s3.table("n int", "other/", format="csv")
    proxy.latency = 0.05
    db.set(memory_limit="1MB", threads=1)
    bytes_read = f"""SELECT coalesce(sum(bytes_read), 0) FROM dynframe.stats()
                     WHERE table_name = '{table}'::regclass"""

    def read(interruption):
        """Gives all that the reader can see, and the bytes that it took."""
        before = db.value(bytes_read)
        db.notices.clear()
        db.execute(f"BEGIN; DECLARE c NO SCROLL CURSOR FOR TABLE {table}")
        rows = db.rows("FETCH 100 c")
        db.execute(interruption)
        rest = (db.error if on_error == "stop" else db.rows)("FETCH ALL c")
        db.execute("END")
        return (rows, rest, list(db.notices)), db.value(bytes_read) - before

    seen_at_once, bytes_at_once = read("SELECT")
    seen_in_turn, bytes_in_turn = read(f"TABLE {other}; TABLE {other}")
    assert seen_in_turn == seen_at_once
    assert bytes_in_turn > bytes_at_once


@pytest.mark.parametrize("use_dictionary", [False, ["d"]])
def test_suspended_scans_do_not_go_back_to_the_start_of_a_row_group(db, lake, use_dictionary):
    chance, count = random.Random(1), 200_000
    rows = [(chance.randbytes(40).hex(), f"d{n % 1000}") for n in range(count)]
    columns = dict(zip("sd", zip(*rows, strict=True), strict=True))
    options = {"data_page_size": 1 << 14, "compression": "none", "use_dictionary": use_dictionary}
    put_parquet(lake, "t/a.parquet", pa.table(columns), **options)
    table = lake.table("s text, d text", "t/")
    db.set(memory_limit="2MB", threads=2)

    db.execute("BEGIN; SET LOCAL cursor_tuple_fraction = 1")
    for cursor in "ab":
        db.execute(f"DECLARE {cursor} NO SCROLL CURSOR FOR TABLE {table}")
    for last in range(3999, count, 4000):
        for cursor in "ab":
            assert db.rows(f"FETCH RELATIVE 4000 {cursor}") == [rows[last]]
    db.execute("COMMIT")

    # Going back to the start each time would read the file 25 times for each cursor.
    size = (lake.path / "t/a.parquet").stat().st_size
    assert db.value("SELECT bytes_read FROM dynframe.stats()") < 2 * 8 * size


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
