"""dynframe.describe() and dynframe.crawl(), which look at every record."""

import json
import random
from collections import Counter
from decimal import Decimal

import pytest

from support.columns import columns, options

DENIED = "42501"
TOO_LARGE = "54000"


def describe(db, source, *more):
    return db.rows(f"SELECT * FROM dynframe.describe(%s{', %s' * len(more)})", (source, *more))


def crawl(db, table):
    return db.rows("SELECT * FROM dynframe.crawl(%s)", (table,))


def random_value(rng, depth):
    if depth > 0 and rng.random() < 0.3:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    if depth > 0 and rng.random() < 0.5:
        return random_record(rng, depth - 1)
    return rng.choice([None, True, 7, -2.5, "x", "2024-03-04"])


def random_record(rng, depth):
    names = rng.sample(["a", "A", "b", "é", "x\\y"], rng.randrange(4))
    return {name: random_value(rng, depth) for name in names}


def count_paths(counts, path, value):
    kinds = {dict: "object", list: "array", bool: "boolean", int: "bigint", float: "numeric"}
    kind = {"x": "text", "2024-03-04": "date", "None": "null"}.get(str(value))
    if path:
        counts[path, kind or kinds[type(value)]] += 1
    for name, item in value.items() if isinstance(value, dict) else []:
        count_paths(counts, f"{path}.{name}" if path else name, item)
    for item in value if isinstance(value, list) else []:
        count_paths(counts, f"{path}[*]", item)


def test_counts_equal_a_plain_reference(db, lake):
    rng = random.Random(4)
    records = [random_record(rng, 3) for _ in range(3000)]
    counts = Counter()
    for record in records:
        count_paths(counts, "", record)
    expected = sorted((*key, count) for key, count in counts.items())

    lake.put("a.json", "\n".join(map(json.dumps, records)))
    table = lake.table("doc jsonb OPTIONS (path '$')")
    in_one_piece = describe(db, table)
    assert sorted(in_one_piece) == expected
    assert sorted(describe(db, f"SELECT doc FROM {table}")) == expected
    db.set(threads=4, chunk_size=1024)
    assert describe(db, table) == in_one_piece


def test_a_key_first_seen_after_the_sample(db, store):
    store.put("a.json", '{"id":1}\n' * 600_000 + '{"id":2,"late":"x"}\n')
    table = store.table("")
    assert "sample" in db.notices[-1].message
    assert columns(db, table) == {"id": "bigint"}
    assert describe(db, table) == [("id", "bigint", 600_001), ("late", "text", 1)]
    assert crawl(db, table) == [("late", "added", None, "text")]
    assert db.rows(f"SELECT * FROM {table} WHERE late IS NOT NULL") == [(2, "x")]
    assert crawl(db, table) == []


def test_describing_csv(db, lake):
    lake.put("a.csv", 'Report\nzip;n\n00501;2,5\n10001;\n"";1.5\nbad\n')
    assert "line 6" in db.error(f"SELECT dynframe.describe('{lake.table('zip int, n int')}')")
    assert describe(db, lake.table("zip int, n int", on_error="ignore")) == [
        ("zip", "bigint", 1),
        ("zip", "text", 2),
        ("n", "null", 1),
        ("n", "numeric", 2),
    ]


def test_describing_local_tables(db):
    db.execute("""
        CREATE TYPE place AS (zip text, at date);
        CREATE TABLE "My Orders" (id int, "a.b" json, tags text[], dest place);
        INSERT INTO "My Orders" VALUES (1, '{"box": [{"bag": [5, 6]}, {"bag": []}]}', '{x}', NULL),
                                       (NULL, '7', NULL, ('N1', '2024-03-04'))""")
    assert describe(db, '"My Orders"') == [
        ("id", "null", 1),
        ("id", "integer", 1),
        ("['a.b']", "bigint", 1),
        ("['a.b']", "object", 1),
        ("['a.b'].box", "array", 1),
        ("['a.b'].box[*]", "object", 2),
        ("['a.b'].box[*].bag", "array", 2),
        ("['a.b'].box[*].bag[*]", "bigint", 2),
        ("tags", "null", 1),
        ("tags", "array", 1),
        ("tags[*]", "text", 1),
        ("dest", "null", 1),
        ("dest", "object", 1),
        ("dest.zip", "text", 1),
        ("dest.at", "date", 1),
    ]
    assert describe(db, "VALUES('1'::jsonb); -- one") == [("$", "bigint", 1)]
    assert describe(db, "SELECT now() AS t -- why") == [("t", "timestamptz", 1)]
    assert describe(db, "SELECT FROM pg_class") == []


@pytest.mark.parametrize(
    "source",
    [
        "",
        "nowhere",
        "SELECT 1; DELETE FROM t",
        "DELETE FROM t RETURNING *",
        "WITH d AS (DELETE FROM t RETURNING *) TABLE d",
        "SELECT * INTO u FROM t",
        "SELECT 1) a, (SELECT 2",
    ],
)
def test_a_source_is_one_select(db, source):
    db.execute("CREATE TABLE t AS SELECT 1 AS n")
    assert db.error("SELECT dynframe.describe(%s)", (source,)).sqlstate[:2] in ("22", "42")
    assert db.value("SELECT count(*) FROM t") == 1


def test_limits_name_the_path(db, lake):
    lake.put("wide.json", "".join(f'{{"by": {{"u{n}": 1}}}}\n' for n in range(110_000)))
    lake.put("deep.json", '{"a":' * 200 + "1" + "}" * 200)
    for key, path in [("wide.json", '"by"'), ("deep.json", '"a.a.a')]:
        table = lake.table("doc json OPTIONS (path '$')", key)
        for source in [table, f"TABLE {table}"]:
            error = db.error("SELECT dynframe.describe(%s)", (source,))
            assert (error.sqlstate, path in error, "max_depth" in error.hint) == (
                TOO_LARGE,
                True,
                True,
            )
        assert [kind for _, kind, _ in describe(db, table, 1)] == ["object"]


def test_rights(db, lake):
    lake.put("a.json", '{"n": 1, "secret": 2}')
    table = lake.table("n int")
    db.execute("CREATE ROLE ann LOGIN; GRANT pg_read_server_files TO ann")
    ann = db.connect(user="ann")
    assert ann.error(f"SELECT dynframe.describe('{table}')").sqlstate == DENIED
    db.execute(f"GRANT ALL ON {table} TO ann")
    assert describe(ann, table) == [("n", "integer", 1)]
    db.execute("GRANT USAGE ON FOREIGN SERVER lake TO ann")
    assert len(describe(ann, table)) == 2
    assert "must be owner" in ann.error(f"SELECT dynframe.crawl('{table}')")
    db.execute("CREATE TABLE heap ()")
    assert "not a dynframe" in db.error("SELECT dynframe.crawl('heap')")


def test_crawling_csv_keeps_older_objects_readable(db, lake):
    lake.put("d=1/a.csv", "id;zip;price;day\n1;10001;2;2024-03-04\n")
    table = lake.table("")
    lake.put("d=2/k=x/a.csv", "Day;ID;zip;price;New One\n2024-03-05 10:00:00;2;00501;2,5;true\n")
    assert crawl(db, table) == [
        ("zip", "widened", "bigint", "text"),
        ("price", "widened", "bigint", "numeric"),
        ("day", "widened", "date", "timestamp without time zone"),
        ("new one", "added", None, "boolean"),
        ("k", "added", None, "text"),
    ]
    assert options(db, table)["missing_columns"] == "null"
    assert db.rows(f'SELECT id, zip, price, d, "new one", k FROM {table}') == [
        (1, "10001", 2, 1, None, None),
        (2, "00501", Decimal("2.5"), 2, True, "x"),
    ]
    assert crawl(db, table) == []


def test_crawling_by_position(db, lake):
    lake.put("d=1/a.csv", "1,x\n")
    table = lake.table("n int, d int, s text", header=False)
    lake.put("d=2/a.csv", "5000000000,y,7\n")
    assert crawl(db, table) == [
        ("n", "widened", "integer", "bigint"),
        ("c3", "added", None, "bigint"),
    ]
    assert db.rows(f"SELECT * FROM {table}") == [(1, 1, "x", None), (5000000000, 2, "y", 7)]


def test_crawling_json(db, lake):
    lake.put("1.json", '{"ID": 1, "v": 1, "gone": 1}')
    table = lake.table("")
    db.execute(f"ALTER FOREIGN TABLE {table} DROP COLUMN gone")
    lake.put("2.json", '{"id": 2, "v": "two", "o": {"k": 1}}')
    assert crawl(db, table) == [
        ("v", "widened", "bigint", "jsonb"),
        ("gone", "added", None, "bigint"),
        ("o", "added", None, "jsonb"),
    ]
    assert db.rows(f"SELECT id, v FROM {table}") == [(1, 1), (2, "two")]


def test_crawling_leaves_strings_as_text(db, lake):
    lake.put("1.json", '{"day": "2024-03-04"}')
    table = lake.table("")
    lake.put("2.json", '{"day": "n/a"}')
    assert crawl(db, table) == [("day", "widened", "date", "text")]
    assert db.column(f"SELECT day FROM {table}") == ["2024-03-04", "n/a"]


def test_crawling_takes_no_integer_for_an_inferred_boolean_or_date(db, lake):
    lake.put("1.csv", "flag,day\ntrue,2024-03-04\n")
    table = lake.table("")
    lake.put("2.csv", "flag,day\n7,99999999\n")
    assert [change[3] for change in crawl(db, table)] == ["text", "text"]
    assert db.rows(f"SELECT * FROM {table}") == [("true", "2024-03-04"), ("7", "99999999")]


def test_crawling_respects_declared_types_that_fit(db, lake):
    record = {"a": 7, "b": "2.5", "c": 0.5, "d": "03/04/2024", "e": 1, "f": [1], "g": 20240304}
    lake.put("a.json", json.dumps(record | {"h": "2024-03-04", "i": "x", "Other": 1}))
    table = lake.table(
        """a smallint, b numeric(5,2), c float8, d date OPTIONS (date_format 'MM/dd/yyyy'),
           e boolean, f int[], g date, h timestamptz, i varchar(3), j text OPTIONS (path 'other'),
           key text OPTIONS (metadata 'key'), whole jsonb OPTIONS (path '$')"""
    )
    assert crawl(db, table) == []
    assert len(db.rows(f"SELECT * FROM {table}")) == 1


def test_a_failed_crawl_changes_nothing(db, lake):
    lake.put("1.json", '{"n": 1}')
    table = lake.table("")
    lake.put("2.json", json.dumps({f"u{n}": 1 for n in range(2000)} | {"n": 0.5}))
    assert "more than 1600" in db.error(f"SELECT dynframe.crawl('{table}')")
    assert columns(db, table) == {"n": "bigint"}
