"""Fixtures of the integration tests.  Run one file with `scripts/pytest FILE`.

db         a superuser's session in a new database with the extension (support/database.py)
lake, s3   a local folder and a MinIO bucket, with one interface (support/lakes.py)
store      each of those two in turn
proxy      records and disturbs the requests of `s3` (support/proxy.py); tls_proxy with TLS
glue       the Glue Catalog of `s3`, which is a proxy too (support/glue.py)
warehouse  a target of dynframe_redshift (support/warehouses.py): `postgres`, then `redshift`
stand_in   what plays Redshift for `staged`, which `redshift` is unless given a real one
collation  the quoted name of a collation that does not sort by bytes
corpora    the folder of outside test data

    def test_sum(db, lake):
        lake.put("sales/d=2024-01-05/a.csv", "n\\n1\\n2\\n")
        sales = lake.table("n int, d date", "sales/", format="csv")
        assert db.value(f"SELECT sum(n) FROM {sales}") == 3
        assert db.explain(f"SELECT * FROM {sales}")["Objects Read"] == 1

Servers start on first use.  A test fails if the server crashed while it ran.  Get conda's
packages with pytest.importorskip, so that the other tests run without them.
"""

import base64
import os
import shutil
from collections import Counter

import psycopg
import pytest

from support.database import Database
from support.glue import Catalog, start_moto
from support.lakes import BucketLake, FolderLake
from support.proxy import Proxy
from support.redshift import StandIn
from support.servers import (
    KMS_KEY,
    ROOT,
    SANITIZED,
    major_version,
    pg_config,
    start_cluster,
    start_minio,
)
from support.warehouses import Warehouse

# So that a hang fails one test instead of stopping them all.
STATEMENT_TIMEOUT = "120s"


def pytest_collection_modifyitems(items):
    """A test of something that this PostgreSQL does not have is left out, not skipped."""
    version, has_icu = major_version(), "--without-icu" not in pg_config("--configure")
    items[:] = [
        item
        for item in items
        if all(mark.args[0] <= version for mark in item.iter_markers("since"))
        and (has_icu or "collation" not in item.fixturenames)
        and not (SANITIZED and item.get_closest_marker("unsanitized"))
    ]


def pytest_terminal_summary(terminalreporter):
    """Give each reason for skipping once, not once for each test."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.items():
        terminalreporter.write_line(f"{reason} ({count})")


@pytest.fixture(scope="session")
def cluster():
    with start_cluster() as cluster:
        cluster.add_extension()
        yield cluster


@pytest.fixture(scope="session")
def minio():
    if not os.environ.get("DYNFRAME_TOOLS"):
        pytest.skip("needs MinIO")
    key = base64.b64encode(os.urandom(32)).decode()
    with start_minio(MINIO_KMS_SECRET_KEY=f"{KMS_KEY}:{key}") as minio:
        yield minio


def drop_test_objects(cluster):
    """Dropping the database waits for its backends, so a crash at their exit is seen too."""
    with cluster.connect_after_recovery() as admin:
        admin.execute("DROP DATABASE IF EXISTS test WITH (FORCE)")
        for role in admin.column(
            "SELECT oid::regrole::text FROM pg_roles WHERE rolname !~ '^(pg_|postgres$)'"
        ):
            admin.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")


@pytest.fixture
def db(cluster):
    cluster.forget_log()
    with cluster.connect() as admin:
        admin.execute("CREATE DATABASE test")
    with cluster.connect("test", options=f"-c statement_timeout={STATEMENT_TIMEOUT}") as db:
        yield db

    try:
        drop_test_objects(cluster)
    except psycopg.OperationalError:
        drop_test_objects(cluster)  # a crash took the first attempt with it
    if cluster.has_crashed():
        pytest.fail(f"the server crashed:\n{cluster.log()}", pytrace=False)


@pytest.fixture
def lake(db, cluster):
    lake = FolderLake(db, cluster.folder)
    yield lake
    shutil.rmtree(lake.path)


@pytest.fixture
def s3(minio, db):
    return BucketLake(db, minio)


@pytest.fixture(params=["lake", "s3"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxy(s3):
    with Proxy(s3.minio.endpoint) as proxy:
        s3.connect_through(proxy.endpoint)
        yield proxy


@pytest.fixture
def tls_proxy(s3, cluster):
    with Proxy(s3.minio.endpoint, tls_folder=cluster.folder) as proxy:
        s3.connect_through(proxy.endpoint, ca_file=proxy.ca_file)
        yield proxy


@pytest.fixture(scope="session")
def moto_port():
    pytest.importorskip("moto.server")
    with start_moto() as port:
        yield port


@pytest.fixture
def glue(db, s3, moto_port):
    with Catalog(moto_port, s3.minio, s3.bucket) as catalog:
        db.execute(f"ALTER SERVER s3 OPTIONS (ADD glue_endpoint '{catalog.endpoint}')")
        yield catalog


@pytest.fixture(scope="session")
def second_cluster():
    with start_cluster() as cluster:
        yield cluster


@pytest.fixture
def postgres(db, second_cluster):
    with Warehouse(db, second_cluster.connect()) as warehouse:
        yield warehouse


@pytest.fixture(scope="session")
def stand_in(second_cluster, minio):
    with second_cluster.connect() as admin:
        admin.execute("CREATE DATABASE redshift")
    with second_cluster.connect("redshift") as backing, StandIn(backing, minio) as stand_in:
        yield stand_in


@pytest.fixture
def staged(db, s3, stand_in):
    remote = Database(stand_in.parameters)
    with Warehouse(db, remote, staging_server=s3.server, tempdir=s3.url("it's/")) as warehouse:
        stand_in.log.clear()
        yield warehouse
        stand_in.hooks.clear()


@pytest.fixture
def real_redshift(db):
    db.create_server("staging")
    keys = ("access_key_id", "secret_access_key", "session_token")
    db.create_user_mapping("staging", **{key: os.getenv(f"AWS_{key.upper()}") for key in keys})
    address = psycopg.conninfo.conninfo_to_dict(os.environ["DYNFRAME_TEST_REDSHIFT"])
    remote = Database({**address, "client_encoding": "UTF8"})
    tempdir = os.environ["DYNFRAME_TEST_TEMPDIR"]
    with Warehouse(db, remote, staging_server="staging", tempdir=tempdir) as warehouse:
        yield warehouse


@pytest.fixture
def redshift(request):
    is_real = "DYNFRAME_TEST_REDSHIFT" in os.environ
    return request.getfixturevalue("real_redshift" if is_real else "staged")


@pytest.fixture(params=["postgres", "redshift"])
def warehouse(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["lake postgres", "s3 staged"], ids=["lake", "s3"])
def places(request):
    """A store and a warehouse, for a Workload (support/workload.py)."""
    return [request.getfixturevalue(name) for name in request.param.split()]


@pytest.fixture(scope="session")
def shortage_library(cluster):
    return cluster.compile("shortage")


@pytest.fixture
def rows(db, table):
    """Read all of a table that the test module's own `table` fixture makes."""
    return lambda *args, **options: db.rows(f"SELECT * FROM {table(*args, **options)}")


@pytest.fixture
def error(db, table):
    """As `rows`, where the reading must fail."""
    return lambda *args, **options: db.error(f"SELECT * FROM {table(*args, **options)}")


@pytest.fixture
def collation(db):
    names = db.column(
        "SELECT quote_ident(collname) FROM pg_collation"
        " WHERE collname IN ('en-x-icu', 'en_US.utf8') ORDER BY collname"
    )
    if not names:
        pytest.skip("needs PostgreSQL with ICU, or the locale en_US.utf8")
    return names[0]


@pytest.fixture(scope="session")
def corpora():
    folder = ROOT.parent / "shared" / "corpora"
    if not folder.is_dir():
        pytest.skip("needs ../shared/corpora")
    return folder
