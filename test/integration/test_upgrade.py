"""Tables, mappings, bookmarks and unpublished commits last through a move from 15 to 18."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support.jobs import Job
from support.proxy import s3_error
from support.servers import ROOT, start_cluster

DEFINITIONS = [
    "SELECT * FROM information_schema.foreign_table_options ORDER BY 3, 4",
    "SELECT * FROM information_schema.column_options ORDER BY 3, 4, 5",
    "SELECT table_name, column_name, data_type FROM information_schema.columns"
    " WHERE table_schema = 'public' ORDER BY 1, ordinal_position",
    "SELECT srvname, unnest(umoptions) FROM pg_user_mappings ORDER BY 1, 2",
]
HISTORY = "SELECT * FROM dynframe.jobs JOIN dynframe.job_runs USING (job) ORDER BY job, run_id"
UNPUBLISHED = "SELECT roles::text, uploads, removals FROM dynframe.unpublished_commits"


def start_version(version):
    names = ["PG_CONFIG", "DYNFRAME_BUILD"]
    command = [ROOT / "scripts" / "with-postgresql", version, "printenv", *names]
    values = subprocess.check_output(command, text=True).splitlines()
    return start_cluster(DYNFRAME_SANITIZER="", **dict(zip(names, values, strict=True)))


@pytest.fixture(scope="module")
def cluster(minio):
    """conda-forge's too, since a release cannot take the schema of a 15 that came out after it.

    Without conda, `minio` skips the tests.
    """
    with start_version("15") as cluster:
        cluster.add_extension()
        yield cluster


@pytest.fixture(scope="module")
def newest(minio):
    with start_version("18") as cluster:
        yield cluster


def initdb(cluster, name):
    data = cluster.folder / name
    options = ["--auth=trust", "--encoding=UTF8", "--no-locale", "--no-data-checksums", "--no-sync"]
    cluster.run("initdb", "--username=postgres", *options, data)
    return data


@contextmanager
def pg_upgrade(old, new):
    source, target = old.copy("old"), initdb(new, "upgraded")
    with old.serve(source, stop_mode="fast"):
        pass  # pg_upgrade wants a clean shutdown

    # pg_ctl starts the server that is beside it.
    for program in ["pg_ctl", "pg_controldata", "pg_resetwal"]:
        shutil.copy(shutil.which(program, path=old.environment["PATH"]), old.server.parent)
    folders = ["-b", old.server.parent, "-d", source, "-D", target, "--socketdir", target]
    new.run("pg_upgrade", "--no-sync", *folders)
    with new.serve(target) as socket_folder:
        yield socket_folder


@contextmanager
def pg_dump(old, new):
    new.run("pg_dump", "--host", old.folder, "--format=custom", "--file=dump", "test")
    with new.serve(initdb(new, "restored")) as host:
        new.run("createuser", "--host", host, "ann")
        new.run("pg_restore", "--host", host, "--dbname=postgres", "--create", "--jobs=2", "dump")
        yield host


@pytest.mark.parametrize("move", [pg_upgrade, pg_dump])
def test_moving(move, db, s3, proxy, cluster, newest):
    db.execute(
        """CREATE ROLE ann LOGIN;
        GRANT CREATE ON SCHEMA public TO ann; GRANT USAGE ON FOREIGN SERVER s3 TO ann"""
    )
    ann = db.connect(user="ann")
    ann.create_user_mapping(
        "s3", access_key_id=s3.minio.access_key_id, secret_access_key=s3.minio.secret_access_key
    )
    s3.put("source/a.csv", "id,note\n1,x\n")
    ann.create_table("source", "", "s3", location=s3.url("source/"), format="csv")
    ann.create_table("t", "n int", "s3", location=s3.url("t/"), format="parquet", writable=True)
    ann.execute(
        """CREATE TABLE target (id int); INSERT INTO t VALUES (1);
        CREATE TABLE orders AS SELECT id, 'order ' || id AS code FROM unnest('{1,3}'::int[]) id"""
    )

    def run_jobs(session):
        keyed = [Job(session, key, "orders", bookmark_keys=[key]) for key in ("id", "code")]
        return [job.new() for job in [Job(session), *keyed]]

    assert run_jobs(ann) == [[1], [1, 3], [1, 3]]
    proxy.inject(
        s3_error(403, "AccessDenied"), lambda r: "uploadId" in r.query and r.method == "POST"
    )
    ann.execute("TRUNCATE t; INSERT INTO t VALUES (2)")
    assert ann.rows(UNPUBLISHED) == [("{ann}", 1, 1)]
    queries = [*DEFINITIONS, HISTORY, UNPUBLISHED]
    before = [ann.rows(query) for query in queries]
    assert all(before)

    with move(cluster, newest) as host, ann.connect(host=host) as moved:
        assert moved.connection.info.server_version // 10000 == 18
        assert [moved.rows(query) for query in queries] == before
        assert moved.column("TABLE t") == [2]
        assert moved.rows(UNPUBLISHED) == []

        assert run_jobs(moved) == [[], [], []]
        s3.put("source/b.csv", "id,note\n2,y\n")
        moved.execute("INSERT INTO orders VALUES (2, 'order 2'), (4, 'order 4')")
        assert run_jobs(moved) == [[2], [2, 4], [2, 4]]
        assert Job(moved, "another").new() == [1, 2]
