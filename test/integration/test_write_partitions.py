"""The folders and files that rows are written to."""

import pytest

NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
AWKWARD = [
    *["km/h", "5%", "a+b", "a b", " ", "%2F", "%41", "a=b", ".", "..", "_x", "Köln", "😀"],
    *["\"#'*:?\\{}[]^", "two\nlines", "\x01\x7f", "a&b<c>", "x" * 250, None],
]


def files(lake):
    return sorted(path.relative_to(lake.path) for path in lake.path.rglob("part-*"))


def folders(lake):
    return sorted({str(path.parent) for path in files(lake)})


def target(store, columns, location="", format="csv", **options):
    return store.table(columns, location, format=format, writable=True, **options)


def insert_awkward(db, table):
    db.execute(
        f"INSERT INTO {table} SELECT n, k FROM unnest(%s::text[]) WITH ORDINALITY v(k, n)",
        [AWKWARD],
    )


def test_awkward_values_read_back(db, store):
    table = target(store, "n int, k text", partition_by="k")
    insert_awkward(db, table)
    assert db.column(f"SELECT k FROM {table} ORDER BY n") == AWKWARD
    assert db.column(f"SELECT n FROM {table} WHERE k = 'km/h'") == [1]


def test_other_engines_read_awkward_values(db, lake):
    duckdb = pytest.importorskip("duckdb")
    dataset = pytest.importorskip("pyarrow.dataset")
    insert_awkward(db, target(lake, "n int, k text", format="parquet", partition_by="k"))

    assert {"k=km%2Fh", "k=5%25", "k=a+b", "k=a b", f"k={NULL_FOLDER}"} < set(folders(lake))
    query = f"SELECT k FROM read_parquet('{lake.path}/*/*', hive_partitioning = true) ORDER BY n"
    assert [k for (k,) in duckdb.sql(query).fetchall()] == AWKWARD
    table = dataset.dataset(lake.path, partitioning="hive").to_table()
    assert table.sort_by("n")["k"].to_pylist() == AWKWARD


@pytest.mark.parametrize(
    ("kind", "value", "folder"),
    [
        ("int", "-7", "-7"),
        ("boolean", "true", "true"),
        ("numeric", "1.50", "1.50"),
        ("double precision", "1e+100", "1e+100"),
        ("date", "0024-03-04", "0024-03-04"),
        ("timestamp", "2024-03-04 05:06:07.5", "2024-03-04 05%3A06%3A07.5"),
        ("timestamptz", "2024-03-04 05:06:07+02", "2024-03-04 03%3A06%3A07+00"),
        ("interval", "1 day", "1 day"),
        ("int[]", "{1,2}", "%7B1,2}"),
    ],
)
def test_folders_of_each_type(db, lake, kind, value, folder):
    options = {"partition_by": "a/b", "timezone": "Asia/Tokyo", "date_format": "dd/MM/yyyy"}
    table = target(lake, f'n int, "a/b" {kind}', format="parquet", **options)
    db.execute("SET DateStyle = 'German'; SET IntervalStyle = iso_8601")
    db.execute(f"INSERT INTO {table} VALUES (1, %s), (2, NULL)", [value])
    assert set(folders(lake)) == {f"a%2Fb={folder}", f"a%2Fb={NULL_FOLDER}"}
    assert db.column(f'SELECT n FROM {table} WHERE "a/b" = %s', [value]) == [1]
    assert db.column(f'SELECT n FROM {table} WHERE "a/b" IS NULL') == [2]


@pytest.mark.parametrize(
    ("location", "kind", "value", "folder"),
    [
        ("{k}/", "text", "a/b", "a%2Fb"),
        ("{k}/", "text", None, NULL_FOLDER),
        ("{k:yyyy/MM/dd}/", "date", "2024-03-04", "2024/03/04"),
        ("k=07/", "int", "7", "k=07"),
        ("plain", "int", "7", "plain/k=7"),
        ("", "text", "", None),
        ("", "text", NULL_FOLDER, None),
        ("", "text", "x" * 254, None),
        ("", "date", "infinity", None),
        ("", "date", "0044-03-15 BC", None),
        ("", "date", "12024-01-01", None),
        ("{k}/", "text", "_hidden", None),
        ("{k}/", "text", "..", None),
        ("{k:yyyy/MM}/", "date", "2024-03-04", None),
        ("{k:yyyy/MM}/", "date", None, None),
        ("k=07/", "int", "8", None),
    ],
)
def test_a_folder_reads_back_or_is_refused(db, lake, location, kind, value, folder):
    table = target(lake, f"n int, k {kind}", location, partition_by="k")
    insert = f"INSERT INTO {table} VALUES (1, %s)"
    if folder is None:
        assert 'column "k"' in db.error(insert, [value]).message
        assert files(lake) == []
    else:
        db.execute(insert, [value])
        assert folders(lake) == [folder]
        assert db.column(f"SELECT k::text FROM {table}") == [value]


def test_a_folder_in_the_location_must_not_override_a_column(db, lake):
    table = target(lake, "n int, k int", "k=7/")
    assert "partition_by" in db.error(f"INSERT INTO {table} VALUES (1, 8)")


def fill(db, table, count, npartitions):
    db.execute(f"""INSERT INTO {table}
        SELECT i, md5(i::text), i % {npartitions} FROM generate_series(1, {count}) i""")


def assert_filled_in_order(db, table, count, npartitions):
    assert db.rows(f"""
        SELECT count(*), count(*) FILTER (WHERE k = i % {npartitions} AND s = md5(i::text)
                                          AND i = coalesce(before + {npartitions}, i))
        FROM (SELECT *, lag(i) OVER (PARTITION BY k ORDER BY key, n) AS before FROM {table}) t
        """) == [(count, count)]


COLUMNS = """i int, s text, k int, key text OPTIONS (metadata 'key') COLLATE "C",
    n bigint OPTIONS (metadata 'row_number')"""


@pytest.mark.parametrize("format", ["json", "parquet"])
@pytest.mark.parametrize("npartitions", [2, 30, 3000])
def test_little_memory_gives_one_file_a_partition(db, lake, format, npartitions):
    db.set(memory_limit="8MB")
    table = target(lake, COLUMNS, format=format, partition_by="k")
    fill(db, table, 300_000, npartitions)
    assert len(files(lake)) == npartitions
    assert_filled_in_order(db, table, 300_000, npartitions)


def test_spilling_obeys_temp_file_limit(db, lake):
    db.set(memory_limit="8MB")
    db.execute("SET temp_file_limit = '1MB'; SET work_mem = '64MB'")
    table = target(lake, COLUMNS, partition_by="k")
    insert = f"INSERT INTO {table} SELECT i, md5(i::text), i % 999 FROM generate_series(1, 2e5) i"
    assert "temp_file_limit" in db.error(insert)


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_max_file_size(db, lake, format):
    table = target(lake, COLUMNS, format=format, partition_by="k", max_file_size="1MB")
    fill(db, table, 150_000, 2)
    sizes = sorted((lake.path / path).stat().st_size for path in files(lake))
    assert 2**19 < sizes[2] <= sizes[-1] <= 2**20
    assert_filled_in_order(db, table, 150_000, 2)


def test_a_file_of_several_parts(db, store):
    table = target(store, COLUMNS)
    fill(db, table, 300_000, 1)
    (size,) = db.column(f"SELECT size FROM dynframe.objects('{table}')")
    assert size > 10 * 2**20
    assert_filled_in_order(db, table, 300_000, 1)


def test_an_endless_insert_can_be_cancelled(db, lake):
    db.set(memory_limit="8MB")
    table = target(lake, "i bigint, k int", format="parquet", partition_by="k")
    db.execute("SET statement_timeout = '700ms'")
    error = db.error(
        f"INSERT INTO {table} SELECT i, i % 2 FROM (SELECT generate_series(1, 1e12::int8) i) g"
    )
    assert error.sqlstate == "57014"
    db.execute("RESET statement_timeout")
    assert db.value(f"SELECT count(*) FROM {table}") == 0


SOURCE_COLUMNS = "i int, s text, n numeric(6,2), f float8, d date"


@pytest.fixture
def source(db, lake):
    """Most batches are plain; some have a value that only the backend can convert."""
    for day in ["2024-03-04", NULL_FOLDER]:
        lines = (
            f"{i},s{i % 3},{'' if i % 7 else i % 99}{'NaN' * (i == 9001)},0.5" for i in range(20000)
        )
        lake.put(f"in/d={day}/a.csv", "i,s,n,f\n" + "\n".join(lines))
    return lake.table(SOURCE_COLUMNS, "in/", partition_by="d")


@pytest.mark.parametrize(
    ("format", "columns", "selected", "condition"),
    [
        ("csv", "i int, n numeric, s text, d date", "i, n, s, d", "true"),
        ("json", "d date, s text, i int, again int, absent jsonb", "d, s, i, i", "i % 2 = 0"),
        ("json", "f float8, s text", "f, s", "true"),
        ("parquet", "i int, s text, f float8, d date", "i, s, f, d", "n > 50"),
        ("parquet", "i bigint, s text", "i, s", "true"),
    ],
)
def test_copying_a_scan_equals_inserting_its_tuples(
    db, lake, source, format, columns, selected, condition
):
    db.execute(f"CREATE TABLE heap ({columns}, place serial)")
    table = target(lake, columns, "out/", format, partition_by="s")
    query = f"SELECT {selected} FROM {source} WHERE {condition}"
    count = db.execute(f"INSERT INTO heap {query}").rowcount
    assert db.execute(f"INSERT INTO {table} {query}").rowcount == count
    assert db.column(f"SELECT to_jsonb(t)::text FROM {table} t") == db.column(
        "SELECT (to_jsonb(t) - 'place')::text FROM heap t ORDER BY s, place"
    )
    assert db.explain(f"INSERT INTO {table} {query}")["Actual Rows"] == count


def test_copying_a_scan_skips_no_check(db, lake, source):
    def insert(columns, ending=""):
        return f"INSERT INTO {target(lake, columns, 'out/')} SELECT i, d FROM {source} {ending}"

    assert db.error(insert("i int, d date NOT NULL")).sqlstate == "23502"
    assert db.error(insert("i int CHECK (i < 19999), d date")).sqlstate == "23514"
    assert len(db.rows(insert("i int, d date", "RETURNING i"))) == 40000
