"""Writes are all or nothing: under rollbacks, concurrency, failing requests and crashes."""

import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg
import pytest

from support.proxy import before, cut, lose_reply, reply, reset, s3_error, stall
from support.servers import wait_until

OLD = [1, 2, 3]
NEW = [3, 10, 20]
OVERWRITE = "DELETE FROM t WHERE d < 3; INSERT INTO t VALUES (10, 1), (20, 4)"
UNPUBLISHED = "SELECT uploads, removals FROM dynframe.unpublished_commits"


def make_table(lake, name="t", location="t/"):
    lake.table("n int, d int", location, name=name, format="csv", partition_by="d", writable=True)


def restore(db):
    db.execute("TRUNCATE t; INSERT INTO t SELECT n, n FROM generate_series(1, 3) n")


def numbers(db, table="t"):
    return db.column(f"SELECT n FROM {table} ORDER BY n")


@pytest.fixture
def filled(db, store):
    make_table(store)
    restore(db)
    return store


@pytest.fixture
def local(db, lake):
    make_table(lake)
    restore(db)
    return lake


@pytest.fixture
def faults(db, s3, proxy):
    make_table(s3)
    restore(db)
    proxy.clear()
    return proxy


def completes(request):
    return request.method == "POST" and "uploadId" in request.query


def deletes_many(request):
    return "delete" in request.query


def removes_data(request):
    return deletes_many(request) and b"probe" not in request.body


@contextmanager
def blocked(db, statement):
    """Run a statement in another session, and yield its future once it waits for a lock."""
    other = db.connect()
    with ThreadPoolExecutor() as pool:
        future = pool.submit(other.execute, statement)
        wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", (other.pid,)))
        yield future
        future.result()


def leave_unpublished(db, proxy):
    """A second completion at a time could still be on its way when the fault is lifted."""
    proxy.inject(s3_error(403, "AccessDenied"), completes, times=None)
    db.set(max_requests=1)
    db.execute(OVERWRITE)
    assert "not yet published" in db.notices[-1]
    db.execute("RESET dynframe.max_requests")
    proxy.clear()


def test_nothing_shows_before_the_commit_or_after_a_rollback(db, filled):
    keys = filled.objects()
    db.execute(f"BEGIN; {OVERWRITE}")
    assert filled.objects() == keys
    assert numbers(db.connect()) == OLD
    assert len(filled.leftovers()) == 2
    db.execute("ROLLBACK")
    assert (filled.objects(), filled.leftovers(), numbers(db)) == (keys, [], OLD)


def test_a_failed_overwrite_keeps_the_old_rows(db, filled):
    db.execute("ALTER FOREIGN TABLE t OPTIONS (ADD max_file_size '100kB')")
    source = "SELECT n + 1 / (200000 - n), 5 FROM generate_series(1, 200000) n"
    assert "division by zero" in db.error(f"TRUNCATE t; INSERT INTO t {source}")
    assert (numbers(db), filled.leftovers()) == (OLD, [])


def test_a_failure_at_commit_keeps_the_old_rows(db, local):
    db.execute("CREATE TABLE once (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    assert db.error(f"{OVERWRITE}; INSERT INTO once VALUES (1), (1)").sqlstate == "23505"
    assert "dynframe" in db.error(f"BEGIN; {OVERWRITE}; PREPARE TRANSACTION 'p'")
    assert (numbers(db), local.leftovers()) == (OLD, [])


def test_a_session_that_ends_aborts_its_uploads(db, filled):
    idle, busy = db.connect(), db.connect()
    idle.execute(f"BEGIN; {OVERWRITE}")
    idle.close()
    with pytest.raises(psycopg.errors.AdminShutdown):
        busy.execute(
            "INSERT INTO t VALUES (0, 0);"
            " INSERT INTO t SELECT pg_terminate_backend(pg_backend_pid())::int, 1"
        )
    wait_until(lambda: filled.leftovers() == [])
    assert numbers(db) == OLD


def test_savepoints(db, filled):
    db.execute(
        """BEGIN; INSERT INTO t VALUES (4, 4);
        SAVEPOINT a; INSERT INTO t VALUES (5, 5); SAVEPOINT b; TRUNCATE t; RELEASE b; ROLLBACK TO a;
        SAVEPOINT c; DELETE FROM t WHERE d = 1; INSERT INTO t VALUES (6, 6); RELEASE c;
        SAVEPOINT d; INSERT INTO t VALUES (7, 7); ROLLBACK TO d; COMMIT"""
    )
    assert (numbers(db), filled.leftovers()) == ([2, 3, 4, 6], [])


def test_a_procedure_that_commits_and_catches_errors(db, local):
    db.execute(
        """DO $$ BEGIN
          FOR i IN 4..7 LOOP
            BEGIN INSERT INTO t VALUES (i, i); INSERT INTO t VALUES (100 / (i - 5), i);
            EXCEPTION WHEN division_by_zero THEN END;
            IF i = 6 THEN ROLLBACK; ELSE COMMIT; END IF;
          END LOOP; END $$"""
    )
    assert (numbers(db), local.leftovers(), db.notices) == ([-100, 1, 2, 3, 4, 7, 50], [], [])


def test_a_delete_withdraws_what_its_transaction_has_inserted(db, filled):
    db.execute("INSERT INTO t VALUES (10, 1), (20, 2); DELETE FROM t WHERE d = 1")
    assert (numbers(db), filled.leftovers()) == ([2, 3, 20], [])


def test_a_repeated_delete_counts_only_what_is_left(db, filled):
    db.execute("BEGIN; INSERT INTO t VALUES (10, 1); SAVEPOINT a")
    for step, counts in [("SELECT", [2, 1, 0]), ("ROLLBACK TO a", [2, 1, 0]), ("SELECT", [0] * 3)]:
        db.execute(step)
        assert [db.execute(f"DELETE FROM t WHERE d < {d}").rowcount for d in (2, 3, 3)] == counts
    filled.put(filled.objects()[0], "n\n99\n")
    assert db.execute("DELETE FROM t WHERE d = 1").rowcount == 1
    db.execute("COMMIT")
    assert (numbers(db), filled.leftovers()) == ([3], [])


def test_a_location_is_given_to_one_new_table(db, store):
    def create(name, location="t/"):
        options = json.dumps({"location": store.url(location)})
        return (
            f"SELECT dynframe.create_table_as('{name}', '{store.server}', '{options}', 'TABLE s')"
        )

    db.execute("CREATE TABLE s AS SELECT 1 AS n")
    for location in ["t/", "t", ""]:
        assert "already holds data" in db.error(f"{create('a')}; {create('b', location)}")
    db.execute(f"BEGIN; {create('a')}; {create('sibling', 't2/')}; TRUNCATE a; {create('b')}")
    with (
        pytest.raises(psycopg.errors.DuplicateFile),
        blocked(db, f"BEGIN ISOLATION LEVEL REPEATABLE READ; {create('c')}"),
    ):
        db.execute("COMMIT")
    assert (numbers(db, "b"), store.leftovers()) == ([1], [])


def test_a_transaction_cannot_read_what_it_has_changed(db, local):
    make_table(local, "sibling", "t2")
    inner = local.table("n int", "t/d=1")
    outer = local.table("n int")
    for source in "t", inner, outer, "dynframe.objects('t')":
        for change in "INSERT INTO t VALUES (4, 4)", "TRUNCATE t":
            assert "has changed it" in db.error(f"{change}; SELECT FROM {source}")

    db.execute("BEGIN; SAVEPOINT a; TRUNCATE t; ROLLBACK TO a; DELETE FROM t WHERE d = 9")
    db.execute("DECLARE earlier CURSOR FOR SELECT n FROM t; INSERT INTO t SELECT n + 3, d FROM t")
    assert (db.column("FETCH ALL earlier"), numbers(db, "sibling")) == (OLD, [])
    db.execute("COMMIT")
    assert numbers(db) == [1, 2, 3, 4, 5, 6]


def test_a_trigger_cannot_overlook_the_new_rows(db, local):
    db.execute(
        """CREATE FUNCTION recount() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN PERFORM count(*) FROM t; RETURN NULL; END';
        CREATE TRIGGER recount AFTER INSERT ON t EXECUTE FUNCTION recount()"""
    )
    db.execute("INSERT INTO t SELECT 4, 4 WHERE false")
    assert "has changed it" in db.error("INSERT INTO t VALUES (4, 4)")


@pytest.mark.parametrize("statement", ["PERFORM count(*) FROM t", "DELETE FROM t WHERE d = 4"])
@pytest.mark.parametrize("rows", ["VALUES (4, 4)", "TABLE scanned"])
def test_another_table_s_trigger_cannot_overlook_them(db, lake, local, statement, rows):
    lake.put("scanned/a.csv", "n,d\n4,4\n")
    lake.table("n int, d int", "scanned/", name="scanned")
    db.execute(
        f"""CREATE TABLE audit (); CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN {statement}; RETURN NULL; END';
        CREATE TRIGGER act AFTER INSERT ON audit EXECUTE FUNCTION act()"""
    )
    error = db.error(f"WITH new AS (INSERT INTO t {rows}) INSERT INTO audit DEFAULT VALUES")
    assert "has changed it" in error or "during an insert" in error


def test_a_delete_may_precede_or_accompany_an_insert(db, local):
    db.execute(
        """CREATE FUNCTION clear() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN DELETE FROM t WHERE d = 4; RETURN NULL; END';
        CREATE TRIGGER clear BEFORE INSERT ON t EXECUTE FUNCTION clear();
        INSERT INTO t VALUES (4, 4), (5, 5)"""
    )
    db.execute("WITH gone AS (DELETE FROM t WHERE d = 5) INSERT INTO t VALUES (6, 4), (7, 5)")
    assert numbers(db, "t WHERE d > 3") == [6, 7]


def test_a_snapshot_hides_later_inserts_and_fails_on_later_deletes(db, filled):
    reader = db.connect()
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    db.execute("INSERT INTO t VALUES (4, 4)")
    db.execute("INSERT INTO t VALUES (5, 1)")
    assert numbers(reader) == OLD
    db.execute("DELETE FROM t WHERE d = 3")
    assert numbers(reader, "t WHERE d < 3") == [1, 2]
    assert reader.error("SELECT max(d) FROM t").sqlstate == "40001"


def test_a_commit_during_a_listing(db, faults):
    writer = db.connect()
    faults.inject(before(lambda: writer.execute("INSERT INTO t VALUES (4, 1), (5, 5)")), "LIST")
    assert numbers(db) == OLD
    faults.inject(before(lambda: writer.execute(OVERWRITE)), "LIST")
    assert db.error("SELECT FROM t").sqlstate == "40001"


def test_a_scan_waits_for_a_commit_that_is_being_published(db, faults):
    reached, proceed = threading.Event(), threading.Event()
    faults.inject(before(lambda: (reached.set(), proceed.wait(30))), completes)
    with ThreadPoolExecutor() as pool:
        pool.submit(db.connect().execute, OVERWRITE)
        assert reached.wait(30)
        with blocked(db, "SELECT n FROM t ORDER BY n") as scan:
            proceed.set()
    assert [n for (n,) in scan.result()] == NEW
    assert sum(map(completes, faults.requests)) == 2


@pytest.mark.parametrize(("location", "left"), [("t", [3, 20, 30]), ("", [30])])
def test_overwriters_take_turns(db, local, location, left):
    make_table(local, "alias", location)
    if not location:
        db.execute("ALTER FOREIGN TABLE alias OPTIONS (DROP partition_by)")
    removal = "DELETE FROM alias WHERE d = 1" if location else "TRUNCATE alias"
    db.execute(f"BEGIN; {OVERWRITE}")
    with blocked(db, f"{removal}; INSERT INTO t VALUES (30, 1)"):
        db.execute("COMMIT")
    assert numbers(db) == left


@pytest.mark.parametrize(
    "move",
    [
        "WITH copied AS (INSERT INTO archive TABLE t) DELETE FROM t",
        "WITH gone AS (DELETE FROM t) INSERT INTO archive TABLE t",
    ],
)
def test_moving_rows_spares_those_committed_meanwhile(db, local, move):
    db.execute("CREATE TABLE archive (n int, d int)")
    db.execute("BEGIN; DELETE FROM t WHERE d = 9; INSERT INTO t VALUES (4, 4)")
    with blocked(db, move):
        db.execute("COMMIT")
    assert (numbers(db, "archive"), numbers(db)) == (OLD, [4])


def test_scans_see_whole_commits_among_many_writers(db, local):
    db.execute("TRUNCATE t")

    def write(session, overwrites):
        for _ in range(25):
            removal = "DELETE FROM t WHERE d < 5;" if overwrites else ""
            first = 0 if overwrites else 5
            session.execute(
                f"{removal} INSERT INTO t SELECT 1, {first} + d FROM generate_series(0, 4) d"
            )

    totals = "SELECT count(*) FILTER (WHERE d < 5), count(*) FILTER (WHERE d >= 5) FROM t"
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, db.connect(), i % 2) for i in range(4)]
        while not all(writer.done() for writer in writers):
            with suppress(psycopg.errors.SerializationFailure):
                ((replaced, appended),) = db.rows(totals)
                assert replaced in (0, 5) and appended % 5 == 0
        for writer in writers:
            writer.result()
    assert db.rows(totals) == [(5, 250)]
    db.execute("TRUNCATE t")
    assert db.value("SELECT count(*) FROM dynframe.commit_log") < 100


def test_serializable_writers_do_not_conflict(db, local):
    sessions = db.connect(), db.connect()
    for n, session in enumerate(sessions, 4):
        session.execute(f"BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES ({n}, 1)")
    for session in sessions:
        session.execute("COMMIT")
    assert numbers(db) == [1, 2, 3, 4, 5]


def test_an_object_replaced_after_the_delete_is_spared(db, filled):
    filled.put("t/d=9/a.csv", "n\n8\n")
    db.execute("BEGIN; TRUNCATE t")
    filled.put("t/d=9/a.csv", "n\n99\n")
    db.execute("COMMIT")
    assert numbers(db) == [99]


def test_local_files_with_fsync(db, local):
    db.execute("ALTER SYSTEM SET fsync = on")
    try:
        db.execute("SELECT pg_reload_conf()")
        wait_until(lambda: db.value("SHOW fsync") == "on")
        db.execute(OVERWRITE)
    finally:
        db.execute("ALTER SYSTEM RESET fsync")
        db.execute("SELECT pg_reload_conf()")
    assert (db.notices, local.leftovers(), numbers(db)) == ([], [], NEW)


def count_requests(db, proxy):
    """Of the overwrite: those before it commits, and all."""
    db.execute(f"BEGIN; {OVERWRITE}")
    early = len(proxy.requests)
    db.execute("COMMIT")
    assert 0 < early < len(proxy.requests)
    return early, len(proxy.requests)


@pytest.mark.parametrize("fault", [s3_error(500, "InternalError"), lose_reply], ids=["500", "lost"])
def test_each_request_fails_in_turn(db, s3, faults, fault):
    early, total = count_requests(db, faults)
    db.set(max_attempts=1)
    for number in range(total):
        restore(db)
        db.notices.clear()
        faults.inject(fault, skip=number, times=None)
        with suppress(psycopg.Error):
            db.execute(OVERWRITE)
        faults.clear()
        assert len(db.rows(UNPUBLISHED)) == (number >= early)
        assert any("not yet published" in notice for notice in db.notices) == (number >= early)
        assert numbers(db) == (NEW if number >= early else OLD)
        assert db.rows(UNPUBLISHED) == []


def test_passing_faults_are_retried(db, s3, faults):
    faults.inject(s3_error(503, "SlowDown"), "PUT")
    faults.inject(reset(), "PUT")
    faults.inject(s3_error(200, "InternalError"), completes)
    faults.inject(reply(200, "  \n"), completes)
    faults.inject(cut(10), completes)
    faults.inject(cut(10), deletes_many, times=2)
    faults.inject(cut(10), removes_data)
    db.execute(OVERWRITE)
    assert (db.notices, len(s3.objects()), s3.leftovers(), numbers(db)) == ([], 3, [], NEW)


def test_an_upload_whose_beginning_got_no_answer_is_aborted(db, s3, faults):
    db.set(max_attempts=1)
    faults.inject(cut(10), "POST")
    assert "could not write" in db.error("INSERT INTO t VALUES (4, 4)")
    assert s3.leftovers() == []


def test_deletions_that_are_refused(db, s3, faults):
    refusal = "<Error><Key>t/kept</Key><Code>AccessDenied</Code></Error>"
    refuse = reply(200, f"<DeleteResult>{refusal}</DeleteResult>")
    faults.inject(s3_error(403, "AccessDenied"), "DELETE")
    assert "s3:DeleteObject" in db.error("DELETE FROM t WHERE d = 1").hint
    for folder in [b"d=1/", b"d=2/"]:
        faults.inject(refuse, lambda request, folder=folder: folder in request.body, times=None)
        assert "s3:DeleteObject" in db.error(OVERWRITE).hint
        faults.clear()

    faults.inject(refuse, removes_data, times=2)
    db.execute(OVERWRITE)
    assert 't/kept": access denied' in db.notices[-1]
    assert "unpublished_commits" in db.error("TABLE t").context

    faults.inject(s3_error(400, "NotImplemented"), deletes_many, times=None)
    assert numbers(db) == NEW


def test_publishing_can_be_cancelled(db, faults):
    other = db.connect()

    def cancel_and_stall(exchange):
        other.execute("SELECT pg_cancel_backend(%s)", (db.pid,))
        stall()(exchange)

    faults.inject(cancel_and_stall, completes)
    with suppress(psycopg.errors.QueryCanceled):
        db.execute(OVERWRITE)
    assert "not yet published" in db.notices[-1]
    assert numbers(other) == NEW


@pytest.mark.parametrize("interrupt", ["pg_cancel_backend", "pg_terminate_backend"])
def test_nothing_hangs_up_on_a_completion(db, faults, interrupt):
    """MinIO would lose the upload."""
    writer = db.connect()
    hung_up = []

    def interrupt_and_watch(exchange):
        db.execute(f"SELECT {interrupt}({writer.pid})")
        hung_up.append(exchange.client_hangs_up(0.5))
        exchange.forward()

    faults.inject(interrupt_and_watch, completes)
    with suppress(psycopg.OperationalError):
        writer.execute(OVERWRITE)
    wait_until(lambda: hung_up)
    assert (hung_up, numbers(db)) == ([False], NEW)


def test_an_upload_that_has_lost_its_parts(db, faults):
    faults.inject(s3_error(400, "InvalidPart"), completes, times=None)
    db.execute(OVERWRITE)
    assert "is lost" in db.notices[-1]
    assert "To give up" in db.error("TABLE t").hint


def test_any_reader_finishes_a_commit_but_sees_only_its_own(db, s3, faults):
    db.execute("CREATE ROLE ann LOGIN; CREATE VIEW v AS TABLE t; GRANT SELECT ON v TO ann")
    leave_unpublished(db, faults)
    log = db.value("SELECT string_agg(l::text, '') FROM dynframe.commit_log l")
    assert s3.minio.secret_access_key not in log

    ann = db.connect(user="ann")
    assert ann.rows(UNPUBLISHED) == []
    assert ann.execute("DELETE FROM dynframe.unpublished_commits").rowcount == 0
    assert ann.error("TABLE dynframe.commit_log").sqlstate == "42501"
    assert db.rows(UNPUBLISHED) == [(2, 2)]

    ann.execute("BEGIN READ ONLY")
    assert numbers(ann, "v") == NEW
    ann.execute("ROLLBACK")
    assert db.rows(UNPUBLISHED) == []


def test_a_caller_cannot_undo_what_a_function_writes_as_its_owner(db, s3, faults):
    db.execute(
        f"""CREATE ROLE ann LOGIN; GRANT DELETE ON t TO ann;
        GRANT USAGE ON FOREIGN SERVER s3 TO ann;
        CREATE USER MAPPING FOR ann SERVER s3 OPTIONS (access_key_id '{s3.minio.access_key_id}',
          secret_access_key '{s3.minio.secret_access_key}');
        CREATE PROCEDURE overwrite() SECURITY DEFINER LANGUAGE sql AS '{OVERWRITE}'"""
    )
    ann = db.connect(user="ann")
    assert "has written" in ann.error("CALL overwrite(); DELETE FROM t")

    faults.inject(s3_error(403, "AccessDenied"), completes, times=None)
    ann.set(max_requests=1)
    ann.execute("CALL overwrite()")
    faults.clear()
    assert ann.execute("DELETE FROM dynframe.unpublished_commits").rowcount == 0
    assert db.column("SELECT roles::text FROM dynframe.unpublished_commits") == ["{postgres}"]
    db.execute("GRANT postgres TO ann")
    assert ann.execute("DELETE FROM dynframe.unpublished_commits").rowcount == 1


def test_a_lost_upload_keeps_the_old_objects(db, s3, faults):
    leave_unpublished(db, faults)
    for upload in s3.uploads():
        s3.client.abort_multipart_upload(
            Bucket=s3.bucket, Key=upload["Key"], UploadId=upload["UploadId"]
        )
    assert "is lost" in db.error("TABLE t")
    db.execute("DELETE FROM dynframe.unpublished_commits")
    assert numbers(db) == OLD


def test_giving_up_a_commit_aborts_its_uploads(db, s3, faults):
    give_up = "DELETE FROM dynframe.unpublished_commits"
    leave_unpublished(db, faults)
    db.execute(f"BEGIN; {give_up}; ROLLBACK; BEGIN; SAVEPOINT a; {give_up}; ROLLBACK TO a; COMMIT")
    assert len(s3.leftovers()) == 2
    db.execute(f"BEGIN; {give_up}; SAVEPOINT a; ROLLBACK TO a")
    assert numbers(db) == OLD
    db.execute("COMMIT")
    assert (s3.leftovers(), numbers(db)) == ([], OLD)

    leave_unpublished(db, faults)
    db.execute(f"DROP SERVER s3 CASCADE; {give_up}")
    assert "could not abort" in db.notices[-1]
    assert db.rows(UNPUBLISHED) == []


def test_a_dump_keeps_unpublished_commits(db, cluster, faults):
    leave_unpublished(db, faults)
    script = "createdb -T template0 copy && pg_dump test | psql -q -v ON_ERROR_STOP=1 copy"
    subprocess.run(script, shell=True, check=True, env=cluster.environment)
    with db.connect(dbname="copy") as copy:
        assert copy.rows(UNPUBLISHED) == [(2, 2)]
        assert numbers(copy) == NEW
    db.execute("DROP DATABASE copy WITH (FORCE)")
    assert numbers(db) == NEW


def test_steps_as_the_first_release_wrote_them(db, local):
    local.put("t/d=9/old one.csv", "n\n9\n")
    hidden = local.put("t/.dynframe-0", "n\n8\n")
    etag = db.value("SELECT etag FROM dynframe.objects('t') WHERE key LIKE '%old%'")
    root = local.url("t/")
    steps = [
        f"in {root} lake postgres {root}",
        f"complete {root[1:]}d=8/new%25.csv {hidden} ",
        f"complete {local.url(local.objects()[0])[1:]} {hidden}-done ",
        f"remove {root[1:]}d=9/old%20one.csv {etag}",
    ]
    db.execute(
        "INSERT INTO dynframe.commit_log"
        " VALUES (false, gen_random_uuid(), now(), '{postgres}', 2, 1, %s, %s)",
        ([root], "\n".join(steps)),
    )
    assert numbers(db) == [*OLD, 8]
    assert local.objects()[-1] == "t/d=8/new%.csv"


def test_the_backend_is_killed_at_each_request(db, cluster, faults):
    early, total = count_requests(db, faults)
    session = db
    for number in range(total):
        restore(session)

        def kill(exchange, pid=session.pid):
            os.kill(pid, signal.SIGKILL)
            list(exchange.fetch()[1])

        faults.inject(kill, skip=number)
        with pytest.raises(psycopg.OperationalError):
            session.execute(OVERWRITE)
        cluster.survive_kill()
        session = db.connect()
        assert numbers(session) == (NEW if number >= early else OLD)


def test_a_standby_reads_only_what_is_published(db, cluster, faults):
    with cluster.standby() as socket_folder:
        standby = db.connect(host=socket_folder)

        def catch_up():
            position = db.value("SELECT pg_current_wal_flush_lsn()::text")
            wait_until(lambda: standby.value(f"SELECT pg_last_wal_replay_lsn() >= '{position}'"))

        assert numbers(standby) == OLD
        leave_unpublished(db, faults)
        catch_up()
        assert standby.error("TABLE t").sqlstate == "40001"
        assert numbers(db) == NEW
        assert numbers(standby) == NEW
