"""dynframe.relationalize: what it does to tables that exist."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from support.relationalized import columns, documents, dump, rebuild, relationalize


def load(db, mode, *texts, root="t"):
    return relationalize(db, documents(*texts), root, mode=mode)


def refusal(db, mode, *texts):
    return db.error("SELECT dynframe.relationalize(%s, 't', %s)", [documents(*texts), mode])


def test_append_adds_and_widens(db):
    load(db, "append", '{"n":1,"q":1,"z":null,"d":"2024-01-02","t":"2024-01-02","o":{"x":1}}')
    db.execute("ALTER TABLE t RENAME n TO renamed; SET DateStyle = 'ISO, DMY'")
    load(
        db,
        "append",
        '{"n":0.5,"q":"x","z":7,"d":"soon","t":"2024-01-02 03:04:05","o":null,"a":[1]}',
    )
    load(db, "append", '{"n":2,"q":3,"z":null,"d":"2024-01-03"}')
    assert columns(db, "t") == {
        "d": "text",
        "renamed": "numeric",
        "o.x": "bigint",
        "q": "bigint",
        "t": "timestamp without time zone",
        "z": "bigint",
        "a": "bigint",
        "q_string": "text",
    }
    assert db.rows("SELECT renamed, q, q_string, z, d FROM t") == [
        (1, 1, None, None, "2024-01-02"),
        (Decimal("0.5"), None, "x", 7, "soon"),
        (2, 3, None, None, "2024-01-03"),
    ]


def test_append_widens_sql_types(db):
    relationalize(db, "SELECT 1::int2 a, 1.5::numeric(3,1) b, 'x'::varchar(1) c, 1::float4 d", "t")
    relationalize(
        db, "SELECT 2^40 d, 5000000000 a, 1.25 b, date '2024-01-02' c", "t", mode="append"
    )
    assert dump(db, "t") == [
        {"a": 1, "b": Decimal("1.5"), "c": "x", "d": 1},
        {"a": 5000000000, "b": Decimal("1.25"), "c": "2024-01-02", "d_float8": 2**40},
    ]


def test_a_map_that_grows_with_each_append(db):
    maps = [json.dumps({"m": {f"{run}{n}": True for n in range(900)}}) for run in "ab"]
    load(db, "append", maps[0])
    assert 'The objects at "m"' in refusal(db, "append", maps[1])


def test_the_most_tables(db):
    record = json.dumps({f"k{n}": ["x"] for n in range(499)})
    for mode in ("create", "replace"):
        assert list(load(db, mode, record).values()) == [1] * 500


def test_keys_never_repeat(db):
    load(db, "create", '{"a":[1]}', '{"a":[]}')
    db.execute("DELETE FROM t; DELETE FROM t_a")
    load(db, "append", '{"a":[2]}')
    assert db.column("SELECT a FROM t") == [3]
    db.execute("DROP TABLE t")
    assert 'relation "t_a" already exists' in refusal(db, "create", "{}")
    load(db, "append", '{"a":[3]}')
    assert db.column("SELECT id FROM t_a") == [3, 4]


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
def test_concurrent_appends(db, isolation):
    def append(session, number):
        session.execute(f"SET default_transaction_isolation = '{isolation}'")
        for _ in range(5):
            load(session, "append", *[f'{{"a":[{number}],"k{number}":{number}}}'] * 20)

    with ThreadPoolExecutor() as pool:
        list(pool.map(append, [db.connect() for _ in range(3)], range(3)))
    expected = [{"a": [n], f"k{n}": n} for n in range(3) for _ in range(100)]
    assert sorted(rebuild(db, "t"), key=lambda record: record["a"]) == expected


def test_replace_keeps_views_and_grants(db):
    load(db, "create", '{"id":1,"q":1,"a":[1],"stale":[1]}')
    db.execute("CREATE ROLE reader; GRANT SELECT ON t TO reader; CREATE VIEW v AS SELECT id FROM t")
    assert load(db, "replace", '{"id":2,"q":"x","a":[5]}') == {"t": 1, "t_a": 1, "t_stale": 0}
    assert dump(db, "t") == [{"id": 2, "q": "x", "a": 1}]
    assert db.column("TABLE v") == [2]
    assert db.rows("TABLE t_stale") == []
    assert db.value("SELECT has_table_privilege('reader', 't', 'SELECT')")

    load(db, "replace", '{"id":"x"}')
    assert dump(db, "t") == [{"id_string": "x"}]
    relationalize(db, "SELECT id_string || 'y' AS id FROM t", "t", mode="replace")
    assert dump(db, "t") == [{"id_string": "xy"}]


def test_other_tables_are_left_alone(db):
    load(db, "create", '{"a":[1]}')
    db.execute("ALTER TABLE t RENAME TO t_old; ALTER TABLE t_a RENAME TO t_old_a")
    load(db, "create", '{"c":[2]}', root="t_b")
    load(db, "replace", '{"a":[3],"b_c":[4]}')
    load(db, "append", '{"a":[5]}', root="t_old")
    assert db.rows("TABLE t_old_a") == [(1, 0, 1), (2, 0, 5)]
    assert rebuild(db, "t_b") == [{"c": [2]}]
    assert rebuild(db, "t") == [{"a": [3], "b_c": [4]}]

    db.execute("CREATE TABLE t_log AS SELECT 1 AS n")
    assert 'table "t_log" cannot hold the arrays at $.log' in refusal(db, "replace", '{"log":[]}')


def test_a_failure_changes_nothing(db):
    load(db, "create", '{"n":1,"a":[1]}')
    db.execute('ALTER TABLE t_a ADD CHECK ("a.val" < 9)')
    assert refusal(db, "create", "{}").sqlstate == "42P07"
    for mode in ("append", "replace"):
        assert refusal(db, mode, '{"n":0.5,"b":[1],"a":[9]}').sqlstate == "23514"
    assert columns(db, "t") == {"a": "bigint", "n": "bigint"}
    assert rebuild(db, "t") == [{"n": 1, "a": [1]}]
    assert db.value("SELECT to_regclass('t_b')") is None


def test_tables_of_the_users_own(db):
    db.execute("""
        CREATE DOMAIN filled AS text NOT NULL;
        CREATE TABLE t (no serial PRIMARY KEY, u uuid, n int2, s filled, a int UNIQUE,
                        twice int GENERATED ALWAYS AS (2 * n) STORED);
        CREATE TABLE t_a (index int8, id int REFERENCES t (a), "a.val" text) PARTITION BY HASH (id);
        CREATE TABLE part PARTITION OF t_a FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        INSERT INTO t (s, a) VALUES ('old', 40)""")
    load(db, "append", f'{{"u":"{"0" * 32}","n":4,"s":"x","a":[1]}}')
    assert db.rows("SELECT no, twice, a FROM t WHERE u IS NOT NULL") == [(2, 8, 41)]
    assert db.rows("TABLE part") == [(0, 41, "1")]
    assert 'column "n"' in refusal(db, "append", '{"n":1.5,"s":"x"}')
    assert "domain filled" in refusal(db, "append", '{"s":"x"}', "{}")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("ALTER TABLE t ADD d int DEFAULT 7", [{"n": 1, "d": 7}, {"n": 2, "d": 7}]),
        (
            "CREATE DOMAIN d int DEFAULT 7; ALTER TABLE t ADD d d",
            [{"n": 1, "d": 7}, {"n": 2, "d": 7}],
        ),
        ("CREATE RULE r AS ON INSERT TO t WHERE new.n = 1 DO INSTEAD NOTHING", [{"n": 2}]),
        (
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN new.n := -new.n; RETURN new; END';"
            "CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()",
            [{"n": -1}, {"n": -2}],
        ),
        ("CREATE UNIQUE INDEX ON t ((n > 0))", "23505"),
        ("ALTER TABLE t ADD x int NOT NULL", "23502"),
        (
            "CREATE TABLE p (n int8) PARTITION BY LIST (n);"
            "ALTER TABLE p ATTACH PARTITION t FOR VALUES IN (1)",
            "23514",
        ),
        ("SET default_transaction_read_only = on", "25006"),
    ],
    ids=["default", "domain", "rule", "trigger", "index", "not-null", "partition", "read-only"],
)
def test_rows_go_in_as_insert_would_put_them(db, change, expected):
    relationalize(db, "SELECT 1::int8 AS n WHERE false", "t")
    db.execute(change)
    if isinstance(expected, str):
        assert refusal(db, "append", '{"n":1}', '{"n":2}').sqlstate == expected
    else:
        assert load(db, "append", '{"n":1}', '{"n":2}') == {"t": len(expected)}
        assert dump(db, "t") == expected


def test_privileges(db):
    load(db, "create", '{"n":1,"a":[1]}')
    db.execute("CREATE ROLE loader LOGIN")
    loader = db.connect(user="loader")
    assert "permission denied" in loader.error("SELECT dynframe.relationalize('t', 'pg_temp.x')")
    assert "permission denied" in loader.error("SELECT dynframe.relationalize('SELECT 1', 'x')")
    assert "permission denied for table t" in refusal(loader, "append", '{"n":2}')

    db.execute("GRANT INSERT (n) ON t TO loader; GRANT INSERT ON t_a TO loader")
    load(loader, "append", '{"n":2}')
    assert "permission denied for table t" in refusal(loader, "append", '{"a":[2]}')
    db.execute("GRANT INSERT ON t TO loader")
    load(loader, "append", '{"a":[3]}')
    assert "must be owner" in refusal(loader, "append", '{"new":1}')
    assert "permission denied" in refusal(loader, "replace", '{"n":1}')

    db.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (n > 3)")
    assert "row-level security" in refusal(loader, "append", '{"n":3}')
    load(loader, "append", '{"n":4}')
    assert rebuild(db, "t") == [{"n": 1, "a": [1]}, {"n": 2}, {"a": [3]}, {"n": 4}]
    db.execute("GRANT SELECT ON t TO loader")
    assert relationalize(loader, "SELECT n FROM t", "pg_temp.x") == {"x": 1}


def test_a_root_in_another_schema(db):
    db.execute('CREATE SCHEMA "My Lake"')
    assert load(db, "create", '{"a":[1]}', root='"My Lake".T') == {
        '"My Lake".t': 1,
        '"My Lake".t_a': 1,
    }
    db.execute('SET search_path = public, "My Lake"')
    load(db, "append", '{"a":[2]}')
    assert db.column('SELECT a FROM "My Lake".t') == [1, 2]


def test_long_names_are_found_again(db):
    record = f'{{"{"k" * 99}":[1]}}'
    made = load(db, "create", record)
    assert load(db, "append", record) == made
    assert re.fullmatch(r"t_k{25}_[0-9a-f]{6}_k{27}", list(made)[1])


@pytest.mark.parametrize("comment", ["NULL", "'$.a[*] (t_a, child of t)'"])
def test_a_child_must_have_the_owner_of_the_root(db, comment):
    load(db, "create", '{"n":1}')
    db.execute(
        'CREATE ROLE other; CREATE TABLE t_a (id bigint, index int, "a.val" bigint);'
        f"COMMENT ON TABLE t_a IS {comment}; ALTER TABLE t_a OWNER TO other"
    )
    for mode in ("append", "replace"):
        assert 'table "t_a" cannot be a child of "t"' in refusal(db, mode, '{"a":[1]}')
    if comment != "NULL":
        assert "cannot be a child" in refusal(db, "replace", '{"n":2}')
    db.execute("ALTER TABLE t_a OWNER TO CURRENT_USER")
    assert load(db, "append", '{"a":[1]}') == {"t": 1, "t_a": 1}


def test_a_new_child_gets_the_owner_of_the_root(db):
    db.execute(
        "CREATE ROLE keeper; CREATE ROLE member LOGIN IN ROLE keeper;"
        "GRANT CREATE ON SCHEMA public TO keeper"
    )
    load(db, "create", '{"n":1}')
    db.execute("ALTER TABLE t OWNER TO keeper")
    load(db, "append", '{"a":[[1]]}')
    load(db.connect(user="member"), "append", '{"a":[[2]],"b":[3]}')
    owners = db.column("SELECT tableowner FROM pg_tables WHERE schemaname = 'public'")
    assert owners == ["keeper"] * 4
