"""Beside pg_cron and logical replication, which need a cluster with settings of its own."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.servers import ROOT, start_cluster, wait_until


def has_pg_cron():
    command = [os.environ.get("PG_CONFIG", "pg_config"), "--pkglibdir"]
    return Path(subprocess.check_output(command, text=True).strip(), "pg_cron.so").exists()


@pytest.fixture(scope="module")
def cluster():
    settings = "wal_level = logical\nwal_retrieve_retry_interval = 50ms\n"
    if has_pg_cron():
        settings += "shared_preload_libraries = pg_cron\ncron.host = ''"
    with start_cluster(DYNFRAME_SETTINGS=settings) as cluster:
        cluster.add_extension()
        yield cluster


def test_a_subscriber_gets_the_jobs_but_no_commits(db, cluster, lake):
    def overwrite(n):
        db.execute(f"TRUNCATE t; INSERT INTO t VALUES ({n})")

    def catch_up(n):
        copying = "SELECT FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r')"
        db.execute("SELECT dynframe.run_job('job', 't', 'INSERT INTO done TABLE new_rows')")
        wait_until(lambda: not copy.rows(copying) and n in copy.column("TABLE done"))

    lake.table("n int", "t/", name="t", format="csv", writable=True)
    db.execute("CREATE PUBLICATION everything FOR ALL TABLES; CREATE TABLE done (n int)")
    db.execute("SELECT pg_create_logical_replication_slot('copy', 'pgoutput')")
    db.execute("CREATE DATABASE copy")
    copy = db.connect(dbname="copy")
    copy.create_table("t", "n int", copy.create_server("lake"), location=lake.url("t/"))
    overwrite(1)
    copy.execute("CREATE TABLE done (n int); SELECT dynframe.run_job('own', 't', 'SELECT')")
    copy.execute(
        f"CREATE SUBSCRIPTION copy CONNECTION 'host={cluster.folder} dbname=test'"
        " PUBLICATION everything WITH (create_slot = false)"
    )
    try:
        catch_up(1)
        overwrite(2)
        overwrite(3)
        catch_up(3)
    finally:
        copy.execute("DROP SUBSCRIPTION copy")
    assert copy.column("TABLE t") == [3]
    assert copy.rows("TABLE dynframe.commit_log") == []
    assert copy.value("SELECT run_id FROM dynframe.run_job('job', 't', 'SELECT')") is None


@pytest.mark.skipif(not has_pg_cron(), reason="needs pg_cron")
def test_the_manual_s_recipe_for_pg_cron(db, cluster, lake):
    manual = (ROOT / "docs" / "jobs.md").read_text()
    (recipe,) = re.findall(r"(?s)SELECT cron\.schedule.*?\$job\$\);", manual)
    lake.put("d=2000-01-01/a.csv", "id\n1\n")
    lake.put(f"d={db.value('SELECT current_date')}/a.csv", "id\n2\n")
    with cluster.connect() as admin:
        admin.execute("CREATE EXTENSION pg_cron; CREATE EXTENSION dynframe")
        admin.create_table("sales", "id int, d date", admin.create_server("l"), location=lake.url())
        admin.execute("CREATE TABLE warehouse_sales (LIKE sales)")

        # Rather than wait for minutes, have it run when the server restarts.
        admin.execute(recipe.replace("*/5 * * * *", "@reboot"))
        os.kill(admin.pid, signal.SIGKILL)
    cluster.survive_kill()

    with cluster.connect_after_recovery() as admin:
        outcome = "SELECT status FROM cron.job_run_details WHERE end_time IS NOT NULL"
        wait_until(lambda: admin.rows(outcome))
        assert admin.column(outcome) == ["succeeded"]
        assert admin.column("SELECT id FROM warehouse_sales") == [2]
