"""What an ordinary role may and may not read."""

import pytest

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


@pytest.mark.parametrize("option", ["endpoint 'http://127.0.0.1:9'", "ca_file '/ca.pem'"])
def test_only_a_superuser_chooses_hosts_and_files(db, ann, option):
    db.execute("GRANT USAGE ON FOREIGN DATA WRAPPER dynframe TO ann")
    ann.create_server("own", region="eu-west-1")
    assert ann.error(f"ALTER SERVER own OPTIONS ({option})").sqlstate == DENIED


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
