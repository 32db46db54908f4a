"""Jobs that are tracked by keys, over local tables and over MariaDB."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.jobs import Job, wait_until_blocked
from support.mariadb import start_mariadb


@pytest.fixture
def job(db):
    db.execute(
        "CREATE TABLE source (gone int, id int, at timestamptz DEFAULT '2024-03-01Z', name text);"
        "ALTER TABLE source DROP gone; CREATE TABLE target (id int)"
    )
    return Job(db, bookmark_keys="{id}")


def insert(db, *ids):
    db.execute("INSERT INTO source (id, name) SELECT i, 'n' || i FROM unnest(%s) i", [list(ids)])


def let_time_pass(db, interval):
    db.execute("UPDATE dynframe.job_windows SET opened = opened - %s::interval", [interval])


def stored_bytes(db):
    return db.value(
        "SELECT sum(length(keys) + coalesce(length(sketch), 0)) FROM dynframe.job_windows"
    )


def test_everything_then_the_new_rows_then_nothing(job, db):
    assert job.run() == (None, 0, 0, None)
    insert(db, 2, 1)
    assert job.run() == (1, 0, 2, {"id": 2})
    insert(db, 3)
    assert job.run() == (2, 0, 1, {"id": 3})
    assert job.run("SELECT 1/0") == (None, 0, 0, {"id": 3})
    assert job.take() == [1, 2, 3]


@pytest.mark.parametrize("keys", ["{id}", "{name}", "{at,id}"])
def test_a_late_row_is_delivered_once(job, db, keys):
    job.arguments["bookmark_keys"] = keys
    insert(db, 3, 4, 7)
    assert job.new() == [3, 4, 7]
    insert(db, 1, 5, 8)
    assert job.new(advance=False) == job.new() == [1, 5, 8]
    assert job.new() == []

    insert(db, 6)
    let_time_pass(db, "1 day")
    assert job.new() == [6]
    insert(db, 2)
    assert job.new() == []
    let_time_pass(db, "1 hour")
    assert job.new() == []
    assert stored_bytes(db) is None


def test_without_lookback_only_the_bookmark_is_kept(job, db):
    insert(db, 2)
    job.new()
    with db.connection.transaction():
        for id in [4, 6]:
            insert(db, id)
            assert job.new(lookback="0") == [id]
    insert(db, 5)
    assert job.new() == []
    assert stored_bytes(db) is None


def test_set_rewind_and_reset(job, db):
    insert(db, 1, 3, 6)
    job.call("set_bookmark", '{"id": 3}')
    assert job.new() == [6]
    insert(db, 2, 5, 8)
    assert job.new() == [5, 8]
    job.call("rewind_bookmark", 1)
    assert job.call("get_bookmark") == {"id": 6}
    assert job.new() == [5, 8]
    job.call("set_bookmark", '{"id": "5"}')
    insert(db, 4)
    assert job.new() == [6, 8]
    assert "fields: id" in db.error("""SELECT dynframe.set_bookmark('job', '{"ID": 1}')""").hint
    assert "by keys" in db.error("SELECT dynframe.reset_bookmark('job', 'true')").detail
    job.call("reset_bookmark")
    assert job.new() == [1, 2, 3, 4, 5, 6, 8]


def test_compound_keys_see_updates_under_any_settings(job, db):
    job.arguments["bookmark_keys"] = "{at,id}"
    insert(db, 1)
    job.call("set_bookmark", '{"at": "2024-03-01"}')
    db.execute("INSERT INTO source VALUES (3, '2024-03-02 00:00:00.000001Z')")
    db.execute("SET timezone = 'Asia/Tokyo'; SET datestyle = 'SQL, DMY'")
    assert job.run().bookmark == {"at": "2024-03-02T00:00:00.000001+00:00", "id": 3}
    assert job.take() == [3]
    db.execute("RESET ALL; UPDATE source SET at = '2024-03-03Z' WHERE id = 1")
    assert job.new() == [1]
    assert job.new() == []


@pytest.mark.parametrize(
    "key",
    [
        "CASE id WHEN 1 THEN -9223372036854775808 WHEN 4 THEN 9223372036854775807 ELSE id END",
        "(id - 3)::smallint",
        "id + 0.123456789012345678901234567890",
        "id / 3::float8",
        "date '2024-01-01' + id",
        "id * interval '1 day'",
        "'it''s \\ Köln ' || id",
        "id::text::char(5)",
        "lpad(id::text, 32, '0')::uuid",
    ],
)
def test_types_of_keys(job, db, key):
    db.execute(f'CREATE VIEW keyed AS SELECT id, {key} AS "The Key" FROM source')
    job = Job(db, source="keyed", bookmark_keys='{"The Key"}')
    for ids in [[3], [1, 2, 4], []]:
        if ids:
            insert(db, *ids)
        assert job.new() == ids


@pytest.mark.parametrize(
    ("first", "wider", "other"),
    [
        ("smallint", "bigint", "numeric"),
        ("numeric(5)", "numeric(9,2)", "bigint"),
        ("char(2)", "char(5)", "text"),
        ("varchar(2)", "text", 'text COLLATE "C"'),
    ],
)
def test_a_key_of_another_type_repeats_no_row(job, db, first, wider, other):
    db.execute(f"ALTER TABLE source ALTER id TYPE {first}; ALTER TABLE target ALTER id TYPE text")
    insert(db, 1, 3)
    job.new()
    db.execute(f"ALTER TABLE source ALTER id TYPE {wider}")
    insert(db, 2)
    assert job.run().row_count == 1
    db.execute(f"ALTER TABLE source ALTER id TYPE {other}")
    assert "has changed" in job.error()


def test_the_client_s_encoding_repeats_no_row(job, db):
    db.execute("ALTER TABLE source ALTER name TYPE name; INSERT INTO source (name) VALUES ('Köln')")
    job.arguments["bookmark_keys"] = "{name}"
    assert job.run().row_count == 1
    db.execute("SET client_encoding = 'LATIN1'")
    assert (
        db.value("SELECT row_count FROM dynframe.run_job('job', 'source', 'SELECT', '{name}')") == 0
    )
    assert db.value("SELECT name::text FROM source") == "Köln"


def test_a_dynframe_table_can_be_tracked_by_keys(db, lake):
    lake.table("id int", "all.csv", name="source")
    db.execute("CREATE TABLE target (id int)")
    for content, ids in [("id\n1\n", [1]), ("id\n1\n2\n", [2])]:
        lake.put("all.csv", content)
        assert Job(db).new(bookmark_keys="{id}") == ids


def test_bad_keys(job, db):
    insert(db, 2, 1)
    db.execute("ALTER TABLE source ADD doc json, ADD n serial, ADD PRIMARY KEY (at, n)")
    for arguments, complaint in [
        ({"bookmark_keys": "{}"}, "1 to 32 columns"),
        ({"bookmark_keys": "{NULL}"}, "null"),
        ({"bookmark_keys": "{nope}"}, "not a column"),
        ({"bookmark_keys": "{doc}"}, "no order"),
        ({"bookmark_keys": "{at}"}, "not unique"),
        ({"max_objects": 1}, "cannot be used with bookmark_keys"),
        ({"lookback": "-1 s"}, "negative"),
    ]:
        assert complaint in job.error(**arguments), arguments
    job.new()
    assert "public.source by id" in job.error(bookmark_keys="{name}").detail
    insert(db, 3, 4, 3)
    assert job.error().detail == 'Several rows have {"id": 3}.'
    db.execute("UPDATE source SET id = NULL WHERE id = 3")
    assert job.error().sqlstate == "23502"


def test_the_batch_is_fixed_for_the_run(job, db):
    db.execute("SET work_mem = '64kB'")
    db.execute("INSERT INTO source SELECT i, now(), repeat('x', i) FROM generate_series(2, 900) i")
    assert job.new(
        "INSERT INTO source VALUES (1); DELETE FROM source WHERE id = 2;"
        "INSERT INTO target SELECT id FROM new_rows a WHERE id < 4 AND"
        " EXISTS (SELECT FROM new_rows b WHERE length(b.name) = a.id + 897 OFFSET 0)"
    ) == [2, 3]
    assert job.new() == [1]


@pytest.mark.parametrize("level", ["read committed", "repeatable read"])
def test_a_large_batch_is_fixed_too(job, db, level):
    """Its rows are not copied, but read again."""
    db.execute(f"SET default_transaction_isolation = '{level}'")
    db.execute("INSERT INTO source SELECT generate_series(3, 20002)")
    command = (
        "INSERT INTO target SELECT id FROM new_rows LIMIT 1;"
        "SELECT pg_advisory_xact_lock(1);"
        "INSERT INTO source VALUES (2); UPDATE source SET id = -id WHERE id = 4;"
        "INSERT INTO target SELECT (SELECT count(*) FROM new_rows WHERE id <= n)"
        " FROM unnest('{4,30000}'::int[]) n"
    )
    other = db.connect()
    with ThreadPoolExecutor() as pool, other.connection.transaction():
        other.execute("SELECT pg_advisory_xact_lock(1); INSERT INTO source VALUES (1), (20003)")
        running = pool.submit(job.run, command)
        wait_until_blocked(other, db)
    assert running.result() == (1, 0, 20000, {"id": 20002})
    assert job.take() == [2, 3, 20000]
    assert job.new() == [-4, 1, 2, 20003]


@pytest.mark.parametrize("change", ["ADD b int", "ADD b int DEFAULT 7", "DROP a"])
def test_a_large_batch_has_columns_changed_since_its_rows_were_stored(db, change):
    db.execute(f"""CREATE TABLE source AS SELECT id, -id AS a, 'n' || id AS name
                   FROM generate_series(1, 12000) id;
                   ALTER TABLE source {change}; CREATE TABLE target (LIKE source)""")
    assert Job(db, bookmark_keys="{id}").run("INSERT INTO target TABLE new_rows").row_count == 12000
    assert db.rows("TABLE target ORDER BY id") == db.rows("TABLE source ORDER BY id")


def test_a_large_batch_is_checked_even_if_it_is_not_read(job, db):
    db.execute("INSERT INTO source SELECT least(i, 19999) FROM generate_series(1, 20000) i")
    assert "not unique" in job.error("SELECT FROM new_rows LIMIT 1")
    assert "cannot TRUNCATE" in job.error("TRUNCATE source; TABLE new_rows")


@pytest.mark.parametrize("count", [3, 20000])
def test_new_rows_as_whole_rows_and_in_updates(db, count):
    db.execute(
        "CREATE TABLE source (id int, name text) PARTITION BY HASH (id);"
        "CREATE TABLE part (name text, id int);"
        "ALTER TABLE source ATTACH PARTITION part FOR VALUES WITH (MODULUS 1, REMAINDER 0);"
        f"INSERT INTO source SELECT i, 'n' || i FROM generate_series(1, {count}) i;"
        "CREATE TABLE target AS SELECT 2 AS id, NULL::jsonb AS doc"
    )
    for source in ["source", "part"]:
        Job(db, source, source, bookmark_keys="{id}").run(
            "UPDATE target t SET doc = to_jsonb(n) FROM new_rows n WHERE n.id = t.id;"
            "SELECT * FROM new_rows n ORDER BY n FOR UPDATE"
        )
        assert db.value("SELECT doc FROM target") == {"id": 2, "name": "n2"}


def test_the_source_is_read_with_the_caller_s_rights(job, db):
    insert(db, 1, 2)
    db.execute(
        "CREATE ROLE bob LOGIN; GRANT ALL ON target TO bob;"
        "ALTER TABLE source ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON source USING (id > 1)"
    )
    bob = Job(db.connect(user="bob"), bookmark_keys="{id}")
    assert bob.error().sqlstate == "42501"
    db.execute("GRANT SELECT ON source TO bob")
    assert bob.new() == [2]


MANY = 270_000
SKETCH_BYTES = 36 << 16


@pytest.fixture
def small_sketch(db):
    db.set(job_sketch_bits=16)


def insert_many(db, first, last, step=2):
    """Rows whose columns all grow with the id, a minute apart."""
    db.execute(
        "INSERT INTO source SELECT i, timestamptz '2020-01-01Z' + i * interval '1 min',"
        f" lpad(i::text, 9, '0') FROM generate_series({first}, {last}, {step}) i"
    )


def test_a_first_load_of_serial_keys_stores_a_few_bytes_in_any_order(job, db, small_sketch):
    insert_many(db, 2, 2 * MANY)
    insert_many(db, 3, 2 * MANY)
    assert job.run("SELECT").row_count == 2 * MANY - 1
    assert stored_bytes(db) < 10
    insert(db, 1)
    assert job.new() == [1]


def test_most_of_a_first_load_can_be_updated_before_the_next_run(job, db):
    job.arguments["bookmark_keys"] = "{at,id}"
    insert_many(db, 2, 2 * MANY)
    job.run("SELECT")
    db.execute("UPDATE source SET at = '2030-01-01Z' WHERE id <= 2 * 200000")
    insert_many(db, 7, 7)
    assert job.run("SELECT").row_count == 200_001


@pytest.mark.parametrize("keys", ["{id}", "{name}", "{at,id}"])
def test_a_sketch_finds_late_rows_however_far_back(job, db, small_sketch, keys):
    job.arguments["bookmark_keys"] = keys
    insert_many(db, 2, 2 * MANY)
    assert job.run("SELECT").row_count == MANY
    assert stored_bytes(db) == SKETCH_BYTES
    assert job.new() == []

    late = [*range(1, 2 * MANY + 2, 54)]
    insert_many(db, 1, 2 * MANY + 1, 54)
    db.execute("DELETE FROM source WHERE id % 4 = 0")
    assert job.new() == late
    insert_many(db, 3, 3)
    let_time_pass(db, "1 day")
    assert job.new() == [3]
    insert_many(db, 5, 5)
    assert job.new() == []
    assert stored_bytes(db) < 100


def test_a_sketch_after_a_rewind_and_among_other_windows(job, db, small_sketch):
    job.arguments["bookmark_keys"] = "{at,id}"
    insert_many(db, 2, 4)
    job.new()
    insert_many(db, 1, 1)
    insert_many(db, 6, 2 * MANY)
    assert job.run("SELECT").row_count == MANY - 1
    assert SKETCH_BYTES < stored_bytes(db) < SKETCH_BYTES + 100

    insert_many(db, 3, 5)
    assert job.new() == [3, 5]
    job.call("rewind_bookmark", 2)
    db.execute("UPDATE dynframe.job_windows SET opened = '2000-01-01' WHERE run = 1")
    assert job.new() == [3, 5]
    assert job.new() == []
    insert_many(db, 8, 8)
    assert "not unique" in job.error()


def test_more_changes_than_a_sketch_can_tell_are_an_error(job, db, small_sketch):
    insert_many(db, 2, 2 * MANY)
    job.run("SELECT")
    with db.connection.transaction(force_rollback=True):
        db.execute("TRUNCATE source")
        assert job.new() == []
    db.execute("DELETE FROM source WHERE id <= 2 * 147000")
    insert(db, 7)
    assert job.new() == [7]

    db.execute("DELETE FROM source WHERE id <= 2 * 170000")
    insert(db, 9, 2 * MANY + 1)
    assert "set_bookmark" in job.error().hint
    db.execute("SELECT dynframe.set_bookmark('job', dynframe.get_bookmark('job'))")
    assert job.new() == [2 * MANY + 1]


def test_a_window_with_many_gaps(job, db):
    db.execute("INSERT INTO source SELECT i FROM generate_series(1, 210000) i WHERE i % 3 > 0")
    job.run("SELECT")
    insert(db, 3, 105000, 209997)
    assert job.new() == [3, 105000, 209997]


@pytest.fixture(scope="module")
def mariadb(cluster):
    with cluster.connect() as admin:
        has_wrapper = admin.rows("SELECT FROM pg_available_extensions WHERE name = 'mysql_fdw'")
    if not has_wrapper or not shutil.which("mariadb-install-db"):
        pytest.skip("needs MariaDB and mysql_fdw")
    with start_mariadb() as mariadb:
        yield mariadb


@pytest.fixture
def shop(db, mariadb):
    """A session on the database whose table `orders` is `source`."""
    with mariadb.session() as session:
        session.execute(
            "CREATE OR REPLACE DATABASE shop; USE shop; CREATE TABLE orders"
            " (id bigint AUTO_INCREMENT PRIMARY KEY, at datetime(6) DEFAULT now(6), KEY (at, id))"
        )
        server = mariadb.create_server(db, "shop")
        db.create_table(
            "source", "id bigint, at timestamp", server, dbname="shop", table_name="orders"
        )
        yield session


@pytest.mark.parametrize("keys", ["{id}", "{at,id}"])
@pytest.mark.unsanitized  # mysql_fdw loads its client with RTLD_DEEPBIND
def test_mariadb_to_parquet_while_writers_commit_out_of_order(db, s3, mariadb, shop, keys):
    s3.table("id bigint", "orders/", name="target", format="parquet", writable=True)
    job = Job(db, bookmark_keys=keys)
    chance = random.Random(8)
    with ExitStack() as stack:
        writers = [stack.enter_context(mariadb.session("shop")) for _ in range(4)]
        for writer in writers:
            writer.execute("SET autocommit = 0")
        for _ in range(25):
            for writer in chance.choices(writers, k=4):
                writer.execute("INSERT INTO orders () VALUES (), ()")
            chance.choice(writers).execute(chance.choice(["COMMIT"] * 4 + ["ROLLBACK"]))
            job.run()
        for writer in writers:
            writer.execute("COMMIT")
    job.run()

    ids = db.column("SELECT id FROM source ORDER BY id")
    assert len(ids) > 100
    assert db.column("SELECT id FROM target ORDER BY id") == ids


@pytest.mark.parametrize(("keys", "lookback"), [("{id}", "1 hour"), ("{at,id}", "0")])
@pytest.mark.unsanitized
def test_mariadb_uses_its_index(db, shop, keys, lookback):
    db.execute("CREATE TABLE target (id int)")
    job = Job(db, bookmark_keys=keys, lookback=lookback)
    shop.execute("INSERT INTO orders (id) SELECT seq FROM seq_1_to_5000; SET GLOBAL userstat = 1")
    job.new()
    shop.execute("INSERT INTO orders () VALUES (); FLUSH TABLE_STATISTICS")
    assert job.new() == [5001]

    db.create_table(
        "reads",
        "table_name text, rows_read bigint",
        "shop",
        dbname="information_schema",
        table_name="TABLE_STATISTICS",
    )
    assert 0 < db.value("SELECT rows_read FROM reads WHERE table_name = 'orders'") < 10
