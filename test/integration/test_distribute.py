"""Three clusters that share the objects of one table.  The first also coordinates."""

import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.nodes import link_node
from support.proxy import before
from support.servers import start_cluster

OBJECTS = 24
COLUMNS = "n int, \"Odd; name\" text, share int, h bigint OPTIONS (metadata 'key_hash')"
DENIED = "42501"


@pytest.fixture(scope="module")
def other_clusters():
    with start_cluster() as second, start_cluster() as third:
        yield [second, third]


@pytest.fixture
def nodes(db, s3, proxy, other_clusters):
    """A session on each node.  All have the table t, which `db` has distributed as all_t."""
    for n in range(OBJECTS):
        s3.put(f"t/share={n % 4}/{n}.csv", f"n,Odd; name\n{n},a\n{n + 100},\n")
    with ExitStack() as stack:
        nodes = [db]
        for cluster in other_clusters:
            with cluster.connect_after_recovery() as admin:
                admin.execute("DROP DATABASE IF EXISTS test WITH (FORCE)")
                admin.execute("CREATE DATABASE test")
            nodes.append(stack.enter_context(cluster.connect("test")))
            nodes[-1].execute("CREATE EXTENSION dynframe")
            s3.minio.create_server(nodes[-1], "s3", endpoint=proxy.endpoint)
        for number, node in enumerate(nodes):
            node.create_table("t", COLUMNS, "s3", location=s3.url("t/"), partition_by="share")
            link_node(db, f"node{number}", node)
        db.execute("SELECT dynframe.distribute('t', 'all_t', '{node0,node1,node2}')")
        yield nodes


def test_each_object_is_read_once_and_answers_equal_one_nodes(db, proxy, nodes):
    rows = db.rows("SELECT * FROM all_t ORDER BY n")
    assert list(Counter(request.path for request in proxy.seen("GET")).values()) == [1] * OBJECTS
    assert rows == db.rows("SELECT * FROM t ORDER BY n")
    for query in (
        'SELECT share, count("Odd; name"), avg(n) FROM {} GROUP BY 1 ORDER BY 1',
        "SELECT n FROM {} WHERE share = 9",
        "SELECT count(*) FROM {0} a JOIN {0} b USING (share)",
    ):
        assert db.rows(query.format("all_t")) == db.rows(query.format("t"))

    proxy.clear()
    assert db.value("SELECT count(*) FROM all_t WHERE share = 1") == OBJECTS // 2
    assert len(proxy.seen("GET")) == OBJECTS // 4


def test_the_nodes_work_at_the_same_time(db, proxy, nodes):
    for node in nodes:
        node.execute("ALTER DATABASE test SET dynframe.max_requests = 1")
    meeting = threading.Barrier(3, timeout=20)
    proxy.inject(before(meeting.wait), "GET", times=3)
    assert db.value("SELECT count(*) FROM all_t") == 2 * OBJECTS
    assert not meeting.broken


def test_a_view_aggregates_on_the_nodes(db, proxy, nodes):
    for node in nodes:
        node.execute("CREATE VIEW sums AS SELECT h AS key_hash, sum(n) FROM t GROUP BY h")
        node.execute("CREATE VIEW odd AS SELECT nullif(-n, 0)::bigint AS key_hash FROM t")
    for view in ("sums", "odd"):
        db.execute(f"SELECT dynframe.distribute('{view}', 'all_{view}', '{{node0,node1,node2}}')")
    total = db.value("SELECT sum(sum) FROM all_sums")
    assert len(proxy.seen("GET")) == OBJECTS
    assert total == db.value("SELECT sum(n) FROM t")
    assert db.value("SELECT count(*) FROM all_odd") == 2 * OBJECTS


def test_a_job_on_each_node(db, s3, nodes):
    def run(number):
        return nodes[number].value(
            "SELECT objects FROM dynframe.run_job('copy', 't',"
            " 'INSERT INTO copied SELECT n FROM new_rows', partition_filter => %s)",
            (f"h % 3 = {number}",),
        )

    for node in nodes:
        node.create_table(
            "copied", "n int", "s3", location=s3.url("copied/"), format="parquet", writable=True
        )
    with ThreadPoolExecutor(3) as pool:
        counts = list(pool.map(run, range(3)))
        assert (sum(counts), all(counts)) == (OBJECTS, True)
        s3.put("t/share=0/late.csv", "n,Odd; name\n999,\n")
        assert sorted(pool.map(run, range(3))) == [0, 0, 1]
    assert db.column("TABLE copied ORDER BY n") == db.column("SELECT n FROM t ORDER BY n")


def test_a_dead_node_is_an_error(db, proxy, nodes):
    db.execute("BEGIN; SELECT count(*) FROM all_t")
    pid = nodes[2].value("SELECT pid FROM pg_stat_activity WHERE application_name = 'postgres_fdw'")
    db.execute("COMMIT")
    asked = threading.Barrier(3, action=lambda: os.kill(pid, signal.SIGKILL), timeout=20)
    proxy.inject(before(asked.wait), "LIST", times=3)
    assert db.error("SELECT count(*) FROM all_t").sqlstate.startswith("08")

    db.execute("ALTER SERVER node2 OPTIONS (SET port '1')")  # of a socket in the node's folder
    assert db.error("SELECT count(*) FROM all_t").message == 'could not connect to server "node2"'


def test_what_cannot_be_distributed(db, lake):
    link_node(db, "node", db)
    lake.table(COLUMNS, name="t")
    lake.table("n int, key_hash bigint", name="plain")
    db.execute("CREATE TABLE heap (key_hash bigint)")
    call = "SELECT dynframe.distribute(%s, 'v', %s)"
    assert "metadata 'key_hash'" in db.error(call, ("plain", "{node}")).hint
    assert db.error(call, ("heap", "{node}")).sqlstate == "42809"
    assert "not a postgres_fdw server" in db.error(call, ("t", "{lake}")).message
    for servers in ("{}", "{node,NULL}"):
        assert "one or more names" in db.error(call, ("t", servers)).message

    db.execute("CREATE ROLE ann; SET ROLE ann")
    for grant in ("SELECT ON t", "USAGE ON FOREIGN SERVER node", "CREATE ON SCHEMA public"):
        assert db.error(call, ("t", "{node}")).sqlstate == DENIED
        db.execute(f"RESET ROLE; GRANT {grant} TO ann; SET ROLE ann")
    assert db.value(call, ("t", "{node}")) == "v"
