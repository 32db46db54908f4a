"""dynframe.relationalize: what it makes of a source."""

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from support.relationalized import columns, documents, dump, rebuild, relationalize, without_nulls

RECORD = "record jsonb OPTIONS (path '$')"


@pytest.fixture(params=["scan", "json", "jsonb"])
def source(request, db, lake):
    """Make a source of some JSON texts, in each of the ways that JSON can arrive."""

    def make(*texts):
        if request.param != "scan":
            return documents(*texts, type=request.param)
        return lake.table(RECORD, lake.put("a.json", "\n".join(texts)), json_path="$")

    return make


def test_names_are_glues(db, source):
    order = '{"no":7,"to":{"zip":"N1"},"tags":["x","y"],"items":[{"sku":"A","lots":[5,6]}]}'
    made = relationalize(db, source(order), "o")
    assert made == {"o": 1, "o_tags": 2, "o_items": 1, '"o_items.val.lots"': 2}
    assert dump(db, "o") == [{"no": 7, "to.zip": "N1", "tags": 1, "items": 1}]
    assert db.rows('SELECT id, index, "tags.val" FROM o_tags') == [(1, 0, "x"), (1, 1, "y")]
    assert dump(db, "o_items") == [{"id": 1, "index": 0, "items.val.sku": "A", "items.val.lots": 1}]
    assert columns(db, '"o_items.val.lots"') == {
        "id": "bigint",
        "index": "integer",
        "items.val.lots.val": "bigint",
    }
    assert (
        db.value(
            "SELECT col_description(attrelid, attnum) FROM pg_attribute"
            " WHERE attrelid = 'o'::regclass AND attname = 'to.zip'"
        )
        == "$.to.zip (string)"
    )


def test_empty_null_and_absent_arrays(db, source):
    relationalize(db, source('{"a":[]}', '{"a":null}', "{}", '{"a":[null]}', '{"b":[]}'), "t")
    assert db.column("SELECT a FROM t") == [1, None, None, 2, None]
    assert db.rows("SELECT * FROM t_a") == [(2, 0, None)]
    assert list(columns(db, "t_b")) == ["id", "index"]


def test_arrays_within_arrays(db, source):
    made = relationalize(
        db, source('{"id":1,"box":[{"bag":[{"w":5},{"w":6}]},{"bag":[]}]}'), "t", separator="_"
    )
    assert list(made) == ["t", "t_box", "t_box_val_bag"]
    assert db.rows(
        "SELECT b.index, box_val_bag_val_w FROM t JOIN t_box b ON b.id = t.box"
        " LEFT JOIN t_box_val_bag g ON g.id = box_val_bag ORDER BY 1, 2"
    ) == [(0, 5), (0, 6), (1, None)]


def test_types(db, source):
    relationalize(
        db,
        source(
            '{"v":4611686018427387905,"q":4,"z":"00501","at":"2024-01-16T01:30:11Z","e":{},"n":null}',
            '{"v":1234567890123456.78,"q":"9","b":true,"d":"2024-01-16","s":"a\\n\\u00e9\\"z"}',
            '{"q":[1],"big":12345678901234567890123}',
        ),
        "t",
    )
    assert columns(db, "t") == {
        "v": "numeric",
        "q_long": "bigint",
        "q_string": "text",
        "q_array": "bigint",
        "z": "text",
        "at": "timestamp with time zone",
        "e": "jsonb",
        "n": "text",
        "b": "boolean",
        "d": "date",
        "s": "text",
        "big": "numeric",
    }
    assert dump(db, "t") == [
        {
            "v": 4611686018427387905,
            "q_long": 4,
            "z": "00501",
            "e": {},
            "at": datetime(2024, 1, 16, 1, 30, 11, tzinfo=UTC),
        },
        {
            "v": Decimal("1234567890123456.78"),
            "q_string": "9",
            "b": True,
            "d": date(2024, 1, 16),
            "s": 'a\né"z',
        },
        {"q_array": 1, "big": 12345678901234567890123},
    ]


def test_the_last_of_repeated_fields_counts(db, source):
    text = '{"a":[1,2],"o":{"x":1},"a":[{"k":1,"k":"z"}],"o":{"y":2},"n":[3],"n":null}'
    assert relationalize(db, source(text), "t") == {"t": 1, "t_a": 1}
    assert rebuild(db, "t") == [{"a": [{"k": "z"}], "o": {"y": 2}}]
    assert set(columns(db, "t")) == {"a", "o.y", "n"}


def test_records_that_are_not_objects(db, source):
    relationalize(db, source("5", "[1]", '{"record":"x"}', "null"), "t")
    assert rebuild(db, "t") == [5, [1], {"record": "x"}, None]


def test_names_are_distinct_whatever_the_order(db):
    long = "é" * 40
    fields = [
        ("tag", 1),
        ("Tag", 2),
        ("Tag_1", 3),
        ("o", {"k": 4, "K": 5}),
        ("o.k", 6),
        ("", 7),
        ("xmin", 8),
        (f"{long}1{long}", [9]),
        (f"{long}2{long}", [10]),
        ('"; --', 11),
        ("q", 12),
        ("q_long", 13),
        ("a", {"b": [14]}),
        ("a.b", [15]),
    ]
    results = []
    for order in (fields, fields[::-1]):
        records = [dict(order), {"q": "x"}]
        made = relationalize(db, documents(*map(json.dumps, records), type="json"), "t")
        assert rebuild(db, "t") == records
        results.append({table: dump(db, table) for table in made})
        db.execute(f"DROP TABLE {', '.join(made)}")
    assert results[0] == results[1]
    plain = {"tag": 1, "Tag": 2, "Tag_1": 3, "o.K": 5, "o.k": 6, "q_long": 13}
    assert plain.items() <= results[0]["t"][0].items()


def random_value(rng, depth):
    shape = rng.random()
    if depth > 0 and shape < 0.25:
        return random_object(rng, depth - 1)
    if depth > 0 and shape < 0.5:
        return [random_value(rng, depth - 1) for _ in range(rng.choice([0, 1, 2, 4]))]
    text = "".join(rng.choices('ab 1"\\\né😀', k=rng.choice([0, 3, 3, 130, 5000])))
    number = rng.choice([rng.randint(-9, 9), rng.randint(-(2**70), 2**70), rng.randint(0, 99) / 8])
    return rng.choice([None, True, False, text, text[:5], number, number])


def random_object(rng, depth):
    keys = rng.sample(["a", "A", "b", "a.b", "val", "it's [*]", "k" * 70], rng.randint(0, 3))
    return {key: random_value(rng, depth) for key in keys}


@pytest.mark.parametrize("seed", range(3))
def test_random_documents_can_be_rebuilt(db, source, seed):
    rng = random.Random(seed)
    expected = []
    for mode in ("create", "append", "append", "replace", "append"):
        records = [random_object(rng, 3) for _ in range(rng.choice([2, 40]))]
        texts = [json.dumps(record, ensure_ascii=rng.random() < 0.5) for record in records]
        relationalize(db, source(*texts), "t", mode=mode)
        expected = records if mode == "replace" else expected + records
        assert rebuild(db, "t") == [without_nulls(record) or None for record in expected]


def test_rows_stay_whole_in_a_record_that_is_spooled_in_parts(db, source):
    boxes = [{"n": n, "bag": [{"w": [n, 1], "s": "x" * 99}] * 9, "after": n} for n in range(1500)]
    expected = [{"first": "a" * 300_000, "box": boxes, "last": 1}, {"last": 2}] * 2
    relationalize(db, source(*map(json.dumps, expected)), "t")
    assert rebuild(db, "t") == expected

    relationalize(db, "SELECT 1 a, array(SELECT generate_series(1, 100000)) b, 2 c", "u")
    assert db.rows("TABLE u") == [(1, 1, 2)]
    assert db.value('SELECT count(*) FROM u_b WHERE "b.val" = index + 1') == 100_000


def test_cloudtrail(db, lake, corpora):
    expected = []
    for path in sorted((corpora / "cloudtrail").glob("*.json")):
        lake.put(path.name, path.read_bytes())
        expected += json.loads(path.read_bytes(), parse_float=Decimal)["Records"]
    made = relationalize(db, lake.table(RECORD, json_path="$.Records[*]"), "trail")
    assert made["trail"] == 8
    assert rebuild(db, "trail") == [without_nulls(record) or None for record in expected]


def test_every_record_is_looked_at(db, store):
    store.put("a.json", '{"id":1,"a":[1]}\n' * 200_000 + '{"id":2,"late":"x","a":[2,3]}')
    assert relationalize(db, store.table(RECORD), "t") == {"t": 200_001, "t_a": 200_002}
    assert db.rows(
        'SELECT late, "a.val" FROM t JOIN t_a c ON c.id = a WHERE t.id = 2 ORDER BY 2'
    ) == [("x", 2), ("x", 3)]


def test_a_table_also_gives_the_fields_that_it_does_not_declare(db, lake):
    lake.put("d=7/a.json", '{"ID":"1","o":{"k":[1]},"d":0}\n{"id":2,"Id":3,"late":{"x":"y"}}')
    table = lake.table("id int2 NOT NULL, o jsonb, d int", partition_by="d")
    relationalize(db, table, "t")
    assert dump(db, "t") == [
        {"id": 1, "o.k": 1, "d": 7, "d_352b9b": 0},
        {"id": 2, "d": 7, "Id": 3, "late.x": "y"},
    ]

    relationalize(db, f"SELECT * FROM {table}", "declared")
    relationalize(db, f"SELECT * FROM {table}", "t", mode="append")
    assert columns(db, "declared") == {"id": "smallint", "o.k": "bigint", "d": "integer"}
    assert list(columns(db, "t")) == ["id", "o.k", "d", "d_352b9b", "Id", "late.x"]

    db.execute(f"CREATE ROLE reader LOGIN; GRANT SELECT ON {table} TO reader")
    db.execute("GRANT pg_read_server_files TO reader")
    reader = db.connect(user="reader")
    relationalize(reader, table, "pg_temp.r")
    assert columns(reader, "r") == columns(db, "declared")

    lake.put("d=8/a.json", '{"late":1}')
    assert "not-null" in db.error(f"SELECT dynframe.relationalize('{table}', 'x')")


@pytest.mark.parametrize(
    ("name", "start", "row", "last"),
    [
        ("a.json", "", '{"id":1}\n', '{"id":2,"late":"x"}'),
        ("a.csv", "id\n", "1\n", "late,id\nx,2\n"),
    ],
    ids=["json", "csv"],
)
def test_a_field_that_inference_did_not_see(db, lake, name, start, row, last):
    lake.put(f"1{name}", start + row * 3)
    table = lake.table("")
    lake.put(f"2{name}", last)
    relationalize(db, table, "t")
    assert dump(db, "t") == [{"id": 1}] * 3 + [{"id": 2, "late": "x"}]


def test_undeclared_fields_beside_nested_and_missing_columns(db, lake):
    lake.put("a.json", '{"n":1,"n":2}\n{"n":3,"x":4}\n{"n":5,"o":{"k":6,"l":7}}\n{"n":8}\n{}')
    table = lake.table("n int, k int OPTIONS (path 'o.k')", missing_columns="error")
    relationalize(db, table, "t")
    assert dump(db, "t") == [
        {"n": 2},
        {"n": 3, "x": 4},
        {"n": 5, "k": 6, "o.k": 6, "o.l": 7},
        {"n": 8},
        {},
    ]
    lake.put("a.json", '{"n":1}')
    assert 'column "k"' in db.error(f"SELECT dynframe.relationalize('{table}', 'x')")


def test_conditions_are_pushed_down_and_objects_read_once(db, lake):
    for day in (1, 2, 3):
        lake.put(f"d={day}/a.json", '{"n":1,"d":"own"}\n{"n":2,"o":{"x":true},"d":"own"}')
    table = lake.table(f"{RECORD}, n int, d int", partition_by="d")
    db.execute(f"CREATE VIEW v AS SELECT record AS r, d FROM {table} WHERE n = 2")
    relationalize(db, "SELECT * FROM v WHERE d = 2", "t")
    (row,) = dump(db, "t")
    assert (row.pop("n"), row.pop("o.x"), row.pop("d"), list(row.values())) == (2, True, "own", [2])
    assert db.value("SELECT sum(objects_read) FROM dynframe.stats()") == 1


@pytest.mark.parametrize(
    "query",
    [
        "SELECT record FROM {} WHERE record ? 'b'",
        "SELECT record FROM {} WHERE record IS NOT NULL LIMIT 1",
        "SELECT record, record -> 'b' AS b2 FROM {} OFFSET 1",
        "SELECT record, a FROM {} t WHERE t IS NOT NULL",
        "SELECT DISTINCT record FROM {} ORDER BY 1 DESC",
        "SELECT a, record FROM {} ORDER BY record",
        "SELECT a AS x, a AS y FROM {} FOR SHARE",
    ],
)
def test_a_scan_gives_what_a_heap_table_would(db, lake, query):
    lake.put("a.json", '{"a":{"k":[1]}}\n{"a":"s","b":2}\n{"a":null}')
    table = lake.table(f"{RECORD}, a jsonb")
    db.execute(f"CREATE TABLE heap AS TABLE {table}")
    relationalize(db, query.format(table), "scanned")
    relationalize(db, query.format("heap"), "stored")
    values = [
        [sorted(map(str, row.values())) for row in dump(db, t)] for t in ("scanned", "stored")
    ]
    assert values[0] == values[1] != []


def test_rows_that_a_scan_rejects_stay_rejected(db, lake):
    lake.put("j/a.json", '{"a":1}\n{"a":"\\u0000"}\n{"a":\n{"a":2}\n')
    lake.put("c/a.csv", 'j\n"{""a"":1}"\n"{""a"":"\n')
    assert relationalize(db, lake.table(RECORD, "j/", on_error="ignore"), "j") == {"j": 2}
    assert relationalize(db, lake.table("j jsonb", "c/", on_error="ignore"), "c") == {"c": 1}


def test_what_text_cannot_hold_stays_json(db):
    relationalize(db, documents('{"s":"\\u0000","n":1e999999}', '{"s":"x"}', type="json"), "t")
    assert columns(db, "t") == {"s_string": "text", "s_json": "json", "n": "json"}
    assert db.column("SELECT s_json::text FROM t") == ['"\\u0000"', None]


def test_arrays_and_composites_keep_their_types(db):
    db.execute("""
        CREATE DOMAIN price AS numeric(6,2);
        CREATE TYPE item AS (sku varchar(5), gone int, cost price, extra jsonb, blobs bytea[]);
        ALTER TYPE item DROP ATTRIBUTE gone;
        CREATE TABLE orders (id uuid, note text COLLATE "C", lines item[], grid float8[]);
        INSERT INTO orders VALUES
          (md5('')::uuid, repeat('x', 99999), ARRAY[('a', 1, '{"k":[1]}', '{\\\\x00}')::item, NULL],
           '{{1,NaN},{3,4}}'), (NULL, NULL, '{}', '{7}')""")
    relationalize(db, "orders", "t", separator="_")
    assert columns(db, "t") == {"id": "uuid", "note": "text", "lines": "bigint", "grid": "bigint"}
    assert db.rows("SELECT id, note FROM t") == db.rows("SELECT id, note FROM orders")
    assert columns(db, "t_lines")["lines_val_cost"] == "numeric(6,2)"
    assert db.rows("SELECT * FROM t_lines") == [(1, 0, "a", 1, 1, 1), (1, 1, *[None] * 4)]
    assert db.column("SELECT lines_val_blobs_val FROM t_lines_val_blobs") == [b"\0"]
    assert db.rows("SELECT * FROM t_grid") == [(1, 0, None, 1), (1, 1, None, 2), (2, 0, 7, None)]
    assert db.column("SELECT grid_val_val::text FROM t_grid_val") == ["1", "NaN", "3", "4"]

    made = relationalize(db, "SELECT * FROM orders WHERE false", "e", separator="_")
    assert made == {"e": 0, "e_lines": 0, "e_lines_val_blobs": 0, "e_grid": 0}
    relationalize(db, "SELECT ROW(1, ROW(date '2024-01-02'))", "r")
    assert dump(db, "r") == [{"f1": 1, "f2.f1": date(2024, 1, 2)}]


def test_maps_are_refused_until_kept(db, source):
    maps = source(*(json.dumps({"a": [{"by_id": {f"u{n}": n}}]}) for n in range(1700)))
    error = db.error("SELECT dynframe.relationalize(%s, 't')", [maps])
    assert error.message == "a table would have more than 1600 columns"
    assert '"a[*].by_id"' in error.detail
    assert "keep_jsonb" in error.hint
    relationalize(db, maps, "t", keep_jsonb=["a[*].by_id", "absent[*].x"])
    assert db.rows("SELECT * FROM t_a WHERE id = 3") == [(3, 0, {"u2": 2})]
    assert list(columns(db, "t")) == ["a"]


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (json.dumps({"m": {f"k{n}": [] for n in range(600)}}), ["500 tables", '"m"']),
        (json.dumps({"m": {f"k{n}": None for n in range(1700)}}), ["1600 columns", '"m"']),
        (json.dumps({"m": {f"k{n}": n for n in range(1500)}}), ["row is too big", 'table "t"']),
        ('{"m":' * 150 + "1" + "}" * 150, ["100 deep", '"m.m.m']),
        (json.dumps({"m": {"k" * 20_000: 1}}), ["longer than", '"m.kkk']),
    ],
    ids=["tables", "nulls", "bytes", "depth", "path"],
)
def test_limits(db, record, words):
    error = db.error("SELECT dynframe.relationalize(%s, 't')", [documents(record)])
    assert [word for word in [*words, "keep_jsonb"] if word not in error] == []
    assert db.value("SELECT to_regclass('t')") is None
    assert relationalize(db, documents(record), "t", max_depth=1) == {"t": 1}
    assert rebuild(db, "t") == [json.loads(record)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'SELECT 1', 't', 'merge'", 'unknown mode "merge"'),
        ("NULL, 't'", "source must not be null"),
        ("'SELECT 1', 't', server => 'lake'", 'server "lake" does not exist'),
        ("""'SELECT 1', 't', options => '{"a": 1}'""", "local tables take no options"),
        ("'SELECT 1', 't', keep_jsonb => '{a[0]}'", 'cannot keep path "a[0]"'),
        ("'SELECT 1', 't', max_depth => 0", "at least 1"),
        ("'SELECT 1; SELECT 2', 't'", "one SELECT query"),
        ("'SELECT 1 AS a, 2 AS a', 't'", 'more than one column "a"'),
        ("'VALUES (ROW(1)), (ROW(true))', 't'", "both the types integer and boolean"),
        ("$$SELECT (repeat('[', 2000) || repeat(']', 2000))::json$$, 't'", "more than 1000 deep"),
        ("'SELECT 1', 'nowhere.t'", 'schema "nowhere" does not exist'),
    ],
)
def test_bad_arguments(db, arguments, message):
    assert message in db.error(f"SELECT dynframe.relationalize({arguments})")


def test_a_database_that_is_not_utf8(db, cluster):
    db.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    try:
        with cluster.connect("latin", client_encoding="UTF8") as latin:
            latin.execute("CREATE EXTENSION dynframe")
            for mode in ("create", "append"):
                relationalize(latin, documents('{"größe":["Köln"]}'), "t", mode=mode)
            assert latin.column('SELECT "größe.val" FROM "t_größe"') == ["Köln"] * 2
    finally:
        db.execute("DROP DATABASE latin WITH (FORCE)")


def values_by_path(db, table):
    comments = db.rows(
        "SELECT quote_ident(attname), col_description(attrelid, attnum) FROM pg_attribute"
        " WHERE attrelid = %s::regclass AND attnum > 0",
        [table],
    )
    return {
        comment.rsplit(" ", 1)[0]: db.column(f"SELECT {name} FROM {table}")
        for name, comment in comments
    }


@pytest.mark.parametrize("table_options", [{}, {"partition_by": "d"}])
@pytest.mark.parametrize("declared", ["", "n int, d int"])
@pytest.mark.parametrize(
    "suffix,first,second", [("json", '{"n":1}', '{"n":2,"d":"own"}'), ("csv", "n\n1", "n,d\n2,own")]
)
def test_a_field_named_like_a_partition(db, lake, table_options, declared, suffix, first, second):
    lake.put(f"d=1/a.{suffix}", first)
    table = lake.table(declared, **table_options)
    lake.put(f"d=2/a.{suffix}", second)
    relationalize(db, table, "t")
    assert values_by_path(db, "t") == {"$.n": [1, 2], "$.d": [1, 2], "$record.d": [None, "own"]}
    assert db.column("SELECT d FROM t") == [1, 2]


def test_a_field_named_like_a_metadata_column(db, lake):
    lake.put("a.json", '{"n":1,"a.b":[0],"a.b":[5,6],"o":{"x":1}}')
    row_number = "bigint OPTIONS (metadata 'row_number')"
    table = lake.table(f'n int, "a.b" {row_number}, o {row_number}')
    for mode in ("create", "append"):
        counts = relationalize(db, table, "t", mode=mode, keep_jsonb=["o"])
        assert sorted(counts.values()) == [1, 2]
    assert values_by_path(db, "t") == {
        "$.n": [1, 1],
        "$['a.b']": [1, 1],
        "$.o": [1, 1],
        "$record['a.b']": [1, 2],
        "$record.o": [{"x": 1}] * 2,
    }


def test_a_csv_header_may_change_its_case(db, lake):
    lake.put("1.csv", "id,Note,Ärger\n1,a,b\n")
    lake.put("2.csv", "ID, NOTE ,ärger\n2,c,d\n")
    table = lake.table("id int")
    relationalize(db, table, "t")
    lake.put("1.csv", "id,nOte\n3,e\n")
    lake.put("2.csv", "id,Tag,tag,,C4\n4,f,g,h,i\n")
    relationalize(db, table, "t", mode="append")
    assert dump(db, "t") == [
        {"id": 1, "note": "a", "ärger": "b"},
        {"id": 2, "note": "c", "ärger": "d"},
        {"id": 3, "note": "e"},
        {"id": 4, "Tag": "f", "tag": "g", "c4_": "h", "c4": "i"},
    ]


def test_pseudo_types_are_taken_as_json(db):
    source = "SELECT pg_sleep(0) v, int4out(5) c, 'u' u, ROW(1, 'x') r, ARRAY[ROW(2)] a"
    relationalize(db, source, "kept", max_depth=1)
    assert dump(db, "kept") == [
        {"v": "", "c": "5", "u": "u", "r": {"f1": 1, "f2": "x"}, "a": [{"f1": 2}]}
    ]
    assert relationalize(db, source, "opened") == {"opened": 1, "opened_a": 1}

    db.execute("CREATE TABLE s AS SELECT 7 n, 'x' s FROM generate_series(1, 9); ANALYZE s")
    source = "SELECT attname, most_common_vals v FROM pg_stats WHERE tablename = 's' ORDER BY 1"
    relationalize(db, source, "stats")
    assert [row.get("v.val_long") or row["v.val_string"] for row in dump(db, "stats_v")] == [7, "x"]
