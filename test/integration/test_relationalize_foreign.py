"""relationalize into foreign tables gives what it gives into local ones."""

import json
from decimal import Decimal

import pytest

FIRST = [
    '{"id": 1, "to": {"zip": "x"}, "later": null, "tag": 1, "box": [{"bag": [5, 6]}, {"bag": []}]}',
    '{"id": 2, "big": 1234567890123456.78, "../odd{}": [true]}',
]
SECOND = ['{"id": 2.5, "to": 7, "later": 3, "Tag": 2, "box": [{"bag": [8]}], "new": [1]}']
THIRD = ['{"id": 4, "big": 1e40, "newer": ["z"]}', '{"big": 1e-30}']


def contents(db, schema):
    names = db.column(
        "SELECT relname FROM pg_class"
        " WHERE relnamespace = %s::regnamespace AND relkind IN ('r', 'f')",
        (schema,),
    )
    query = 'SELECT jsonb_agg(t ORDER BY to_jsonb(t))::text FROM {}."{}" t'
    texts = {name: db.value(query.format(schema, name)) or "[]" for name in names}
    return {name: json.loads(text, parse_float=Decimal) for name, text in texts.items()}


def run(db, lake, records, mode, **options):
    source = db.value(
        "SELECT format('SELECT unnest(%%L::jsonb[])', %s::text[])",
        (records,),
    )
    local = db.rows("SELECT * FROM dynframe.relationalize(%s, 'near.o', %s, '_')", (source, mode))
    foreign = db.rows(
        "SELECT * FROM dynframe.relationalize(%s, 'far.o', %s, server => %s, options => %s)",
        (source, mode, lake.server, json.dumps({"location": lake.url("out"), **options})),
    )
    assert [count for _, count in foreign] == [count for _, count in local]


@pytest.fixture(autouse=True)
def schemas(db):
    db.execute("CREATE SCHEMA near; CREATE SCHEMA far")


def test_each_mode(db, store):
    run(db, store, FIRST, "create")
    assert contents(db, "far") == contents(db, "near")
    assert {key.rpartition("/")[0] for key in store.objects()} == {
        "out/o",
        "out/o_box",
        "out/o_box_val_bag",
        "out/o_%2E%2E%2Fodd%7B%7D",
    }
    assert all(key.endswith(".parquet") for key in store.objects())

    with db.connection.transaction():
        run(db, store, SECOND, "append")
        run(db, store, THIRD, "append")
    assert contents(db, "far") == contents(db, "near")

    run(db, store, SECOND, "replace")
    assert contents(db, "far") == contents(db, "near")


def test_numbers_keep_their_digits(db, lake):
    numbers = ["1.2345678901234567e-7", "12.5", "3", "-12345678901234567890123", "1e-60"]
    for number in numbers:
        run(db, lake, [f'{{"x": {number}}}'], "append")
    assert db.column("SELECT x FROM far.o") == [Decimal(number) for number in numbers]


def test_only_the_root_is_partitioned(db, lake):
    run(db, lake, FIRST, "create", partition_by="id")
    assert contents(db, "far") == contents(db, "near")
    assert db.column("SELECT count(*) FROM dynframe.partitions('far.o')") == [2]


def test_a_source_without_rows(db, lake):
    call = "SELECT dynframe.relationalize(%s, 'far.o', server => 'lake', options => %s)"
    nothing = "SELECT '{}'::jsonb WHERE false"
    assert db.rows(call, (nothing, json.dumps({"location": lake.url()}))) == []
    run(db, lake, FIRST, "append")
    run(db, lake, [], "replace")
    assert contents(db, "far") == contents(db, "near")


def test_targets_that_are_refused(db, lake):
    call = "SELECT dynframe.relationalize('SELECT 1 AS n', %s, %s, server => 'lake', options => %s)"
    options = json.dumps({"location": lake.url()})
    db.execute("CREATE TABLE plain (n int)")
    lake.put("taken/a.csv", "n\n1\n")
    assert '"location" is required' in db.error(call, ("o", "create", "{}"))
    assert "not a foreign table" in db.error(call, ("plain", "append", options))
    assert "already holds data" in db.error(call, ("taken", "replace", options))
