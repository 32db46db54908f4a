"""What an ordinary role may and may not do."""

import json

import pytest

from support.proxy import Proxy, reply

DENIED = "42501"


@pytest.fixture
def ann(db):
    db.execute("CREATE ROLE ann LOGIN; GRANT CREATE ON SCHEMA public TO ann")
    return db.connect(user="ann")


def test_local_files_need_the_role_that_copy_needs(db, lake, ann):
    url = lake.put("t/a.csv", "n\n1\n")
    table = lake.table("n int", "t/")
    db.execute(f"GRANT SELECT ON {table} TO ann; GRANT USAGE ON FOREIGN SERVER lake TO ann")
    queries = [f"SELECT * FROM {table}", f"SELECT dynframe.read('lake', '{url}')"]
    for query in queries:
        assert "pg_read_server_files" in ann.error(query).detail
    db.execute("GRANT pg_read_server_files TO ann")
    assert [ann.value(query) for query in queries] == [1, {"n": "1"}]


def test_a_view_reads_with_its_owners_rights(db, store, ann):
    store.put("t/a.csv", "n\n1\n2\n")
    table = store.table("n int", "t/")
    db.execute(f"CREATE VIEW v AS SELECT * FROM {table}; GRANT SELECT ON v TO ann")
    assert ann.column("SELECT * FROM v") == [1, 2]
    assert ann.value("SELECT sum(n) FROM v") == 3
    assert ann.error(f"SELECT * FROM {table}").sqlstate == DENIED


def test_a_bucket_needs_usage_and_a_mapping(db, s3, ann):
    read = f"SELECT dynframe.read('s3', '{s3.put('a.csv', 'n')}')"
    assert ann.error(read).message == "permission denied for foreign server s3"
    db.execute("GRANT USAGE ON FOREIGN SERVER s3 TO ann")
    error = ann.error(read)
    assert error.message == 'user mapping not found for user "ann", server "s3"'
    assert "anonymous" in error.hint


@pytest.mark.parametrize("option", ["endpoint", "sts_endpoint", "glue_endpoint", "ca_file"])
def test_only_a_superuser_chooses_hosts_and_files(db, ann, option):
    db.execute("GRANT USAGE ON FOREIGN DATA WRAPPER dynframe TO ann")
    ann.create_server("own", region="eu-west-1")
    with Proxy() as mock:
        options = f"OPTIONS ({option} '{mock.endpoint}')"
        assert ann.error(f"ALTER SERVER own {options}").sqlstate == DENIED
        assert (
            ann.error(f"CREATE SERVER s FOREIGN DATA WRAPPER dynframe {options}").sqlstate == DENIED
        )
        db.execute(f"ALTER SERVER own {options}")
        assert ann.error("ALTER SERVER own OPTIONS (DROP region)").sqlstate == DENIED


def test_allowed_locations(db, store):
    for folder in ("sales", "sales_old", "other"):
        store.put(f"{folder}/a.csv", "n\n1\n")
    allowed = f"{store.url('sales')}, {store.url('other/')}"
    db.execute(f"ALTER SERVER {store.server} OPTIONS (allowed_locations '{allowed}')")

    def query(location):
        return f"SELECT n FROM {store.table('n int, x text', location, missing_columns='null')}"

    for location in ("sales", "sales/", "sales/a.csv", "other"):
        assert db.column(query(location)) == [1]
    for location in ("", "sales_old/", "sales/../sales_old/", "sales{x}/", "{x}/", "oth"):
        assert "is not allowed" in db.error(query(location)).message


def test_a_link_does_not_lead_out_of_allowed_locations(db, lake):
    lake.put("secret/a.csv", "n\n1\n")
    lake.put("open/a.csv", "n\n2\n")
    (lake.path / "open/link").symlink_to(lake.path / "secret")
    db.execute(f"ALTER SERVER lake OPTIONS (allowed_locations '{lake.url('open')}')")
    assert db.error(f"SELECT * FROM {lake.table('n int', 'open/link/')}").sqlstate == DENIED


def test_a_security_barrier_hides_partitions_from_functions(db, lake, ann):
    for team in ("red", "blue"):
        lake.put(f"t/team={team}/a.csv", f"owner\n{team}\n")
    table = lake.table("owner text, team text", "t/", partition_by="team")
    db.execute(f"""
        CREATE VIEW v WITH (security_barrier) AS SELECT * FROM {table} WHERE owner = 'red';
        CREATE TABLE parent (owner text, team text);
        ALTER FOREIGN TABLE {table} INHERIT parent;
        ALTER TABLE parent ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON parent USING (owner = 'red');
        GRANT SELECT ON v, parent TO ann;
        GRANT pg_read_server_files TO ann""")
    ann.execute("""CREATE FUNCTION peek(text) RETURNS bool STABLE COST 0.001 LANGUAGE plpgsql
                   AS $$ BEGIN RAISE NOTICE '%', $1; RETURN true; END $$""")
    for source in ("v", "parent"):
        assert ann.column(f"SELECT team FROM {source} WHERE peek(team)") == ["red"]
    assert {notice.message for notice in ann.notices} == {"red"}


def test_rejected_rows_show_nothing_that_privileges_hide(db, lake, ann):
    lake.put("t/a.csv", "id,salary\n1,10\nx,20\n")
    table = lake.table("id int, salary int", "t/", on_error="ignore")
    db.execute(f"CREATE VIEW v AS SELECT id FROM {table}; GRANT SELECT ON v TO ann")
    kept = "SELECT raw FROM dynframe.rejected_rows()"
    assert ann.column("SELECT * FROM v") == [1]
    assert ann.column(kept) == []

    db.execute("SELECT * FROM v")
    assert db.column(kept) == ["x,20"]
    db.execute("SET ROLE ann")
    assert db.column(kept) == []


@pytest.fixture
def table_calls(db, lake):
    """Every way to get at the table t."""
    lake.put("t/d=1/a.csv", "n\n1\n")
    lake.table("n int, d int", "t/", name="t", partition_by="d")
    db.execute("CREATE TABLE keys AS SELECT 1 AS n; GRANT SELECT ON keys TO PUBLIC")
    return [
        "SELECT dynframe.latest_partition('t')",
        "SELECT dynframe.objects('t')",
        "SELECT dynframe.partitions('t')",
        "SELECT dynframe.describe('t')",
        "SELECT dynframe.semi_join(NULL::t, 'keys', '{n}')",
        "SELECT dynframe.anti_join(NULL::keys, 't', '{n}')",
        "SELECT dynframe.relationalize('t', 'flat', 'replace')",
        "SELECT dynframe.run_job('job', 't', 'SELECT FROM new_rows', advance => false)",
        "SELECT count(*) FROM t",
        "SELECT max(d) FROM t",
        "SELECT * FROM t JOIN keys USING (n)",
    ]


def test_functions_have_only_their_callers_rights(db, ann, table_calls):
    def assert_all_refused(reason):
        for call in table_calls:
            error = ann.error(call)
            assert (call, error.sqlstate, reason in error) == (call, DENIED, True)

    db.execute("GRANT pg_read_server_files TO ann")
    assert_all_refused("permission denied for foreign table t")
    db.execute("GRANT SELECT ON t TO ann")
    for call in table_calls:
        ann.execute(call)
    db.execute("REVOKE pg_read_server_files FROM ann")
    assert_all_refused("pg_read_server_files")
    db.execute("GRANT pg_read_server_files TO ann")
    db.execute("ALTER SERVER lake OPTIONS (allowed_locations 's3://other')")
    assert_all_refused("is not allowed")


def test_no_function_runs_as_its_owner(db):
    definers = "SELECT proname FROM pg_proc WHERE pronamespace = 'dynframe'::regnamespace"
    assert db.rows(f"{definers} AND (prosecdef OR proleakproof)") == []


def test_a_job_lends_nobody_the_rights_of_the_extensions_owner(db, lake, ann):
    lake.put("t/a.csv", "n\n1\n")
    db.execute(f"ALTER DATABASE {db.value('SELECT current_database()')} OWNER TO ann")
    db.execute("GRANT pg_read_server_files TO ann; GRANT USAGE ON FOREIGN SERVER lake TO ann")
    ann.execute("""
        CREATE FUNCTION who() RETURNS bool LANGUAGE plpgsql
            AS $$ BEGIN RAISE NOTICE 'as %', current_user; RETURN true; END $$;
        CREATE DOMAIN watched AS int CHECK (public.who());
        CREATE FUNCTION step() RETURNS void LANGUAGE plpgsql
            AS $$ BEGIN ANALYZE new_rows; PERFORM n FROM new_rows; END $$""")
    ann.create_table("t", "n watched", "lake", location=lake.url("t/"))
    ann.execute("SELECT dynframe.run_job('job', 't', 'SELECT step()')")
    messages = {notice.message for notice in ann.notices}
    assert {message for message in messages if message.startswith("as ")} == {"as ann"}


def test_functions_that_write_need_the_server_the_role_and_the_location(db, lake, ann):
    def calls(folder):
        options = f"""'{{"location": "{lake.url(folder)}"}}'"""
        return [
            f"SELECT dynframe.create_table_as('new', 'lake', {options}, 'SELECT 1 AS n')",
            "SELECT dynframe.relationalize('SELECT 1 AS n', 'flat', server => 'lake',"
            f" options => {options})",
        ]

    db.execute(f"ALTER SERVER lake OPTIONS (allowed_locations '{lake.url('in')}')")
    for reason, folder, remedy in [
        ("foreign server lake", "in/", "GRANT USAGE ON FOREIGN SERVER lake TO ann"),
        ("pg_write_server_files", "in/", "GRANT pg_write_server_files TO ann"),
        ("is not allowed", "in/../out/", ""),
    ]:
        for call in calls(folder):
            assert reason in ann.error(call)
        db.execute(remedy)
    assert lake.objects() == []


@pytest.mark.parametrize("tail", ["; DELETE FROM kept", ") x; DELETE FROM kept; --"])
def test_a_text_argument_is_one_query_or_condition(db, lake, ann, table_calls, tail):
    db.execute("GRANT pg_read_server_files TO ann; GRANT SELECT ON t TO ann")
    db.execute("GRANT USAGE ON FOREIGN SERVER lake TO ann")
    ann.execute("CREATE TABLE kept AS SELECT 1 AS n")
    for call, text in [
        ("describe(%s)", "TABLE kept"),
        ("semi_join(NULL::t, %s, '{n}')", "TABLE kept"),
        ("relationalize(%s, 'flat')", "TABLE kept"),
        ("create_table_as('new', 'lake', '{}', %s)", "TABLE kept"),
        ("run_job('job', 't', 'SELECT', partition_filter => %s)", "d = 1"),
    ]:
        assert ann.error(f"SELECT dynframe.{call}", (text + tail,)).sqlstate in ("22023", "42601")


def test_names_from_data_are_only_names(db, lake, ann):
    name = 'a" int); drop table x; --'
    lake.put("t/a.json", json.dumps({name: [1]}))
    db.execute("GRANT pg_read_server_files TO ann; GRANT USAGE ON FOREIGN SERVER lake TO ann")
    ann.create_table("t", "", "lake", location=lake.url("t/"))
    assert ann.execute("TABLE t").description[0].name == name
    assert len(ann.rows("SELECT * FROM dynframe.relationalize('t', 'flat')")) == 2
    assert ann.execute("TABLE flat").description[0].name == name


def test_secrets_are_in_no_plan_error_log_or_view(db, cluster, s3, proxy, ann):
    secret = s3.minio.secret_access_key
    s3.put("t/a.csv", "n\n1\n")
    s3.table("n int", "t/", name="t", format="csv", writable=True)
    db.create_user_mapping(
        "s3", "ann", access_key_id=s3.minio.access_key_id, secret_access_key=secret
    )
    db.execute("GRANT ALL ON t TO ann; SET ROLE ann")
    shown = [db.plan(query, "ANALYZE, VERBOSE") for query in ("TABLE t", "INSERT INTO t TABLE t")]
    db.execute("SELECT dynframe.run_job('job', 't', 'SELECT FROM new_rows')")
    quoting = f"<Error><Code>AccessDenied</Code><Message>Not {secret}</Message></Error>"
    proxy.inject(reply(403, quoting))
    shown += [db.error("TABLE t"), db.notices, cluster.log()]
    db.execute("RESET ROLE")
    for relation in db.column(
        "SELECT oid::regclass::text FROM pg_class"
        " WHERE relnamespace = 'dynframe'::regnamespace AND relkind IN ('r', 'v')"
    ):
        shown += db.rows(f"TABLE {relation}")
    assert secret not in repr(shown)
