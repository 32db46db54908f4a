"""Random conditions and joins give what heap tables with the same rows give."""

import random

import pytest

from support.twins import (
    as_text,
    count_spared_scans,
    expected_answer,
    random_condition,
    random_twins,
    randomize_settings,
)

JOINS = [
    "SELECT {output} FROM {{t}} t WHERE {where} AND EXISTS (SELECT FROM {side} k WHERE {on})",
    "SELECT {output} FROM {{t}} t WHERE {where} AND NOT EXISTS (SELECT FROM {side} k WHERE {on})",
    "SELECT {output} FROM {{t}} t WHERE {where} AND ({left}) IN (SELECT {right} FROM {side} k)",
    "SELECT {output} FROM {{t}} t WHERE {where} AND ({left}) NOT IN (SELECT {right} FROM {side} k)",
    "SELECT {output} FROM {{t}} t JOIN {side} k ON {on} WHERE {where}",
    "SELECT t.id, k.id FROM {{t}} t JOIN {side} k ON {on} AND t.id % 3 <> k.id % 3 WHERE {where}",
    "SELECT k.id FROM {side} k WHERE EXISTS (SELECT FROM {{t}} t WHERE {on} AND {where})",
    "SELECT k.id FROM {side} k WHERE NOT EXISTS (SELECT FROM {{t}} t WHERE {on} AND {where})",
    "SELECT t.id, k.id FROM {{t}} t RIGHT JOIN {side} k ON {on} AND {where}",
    "SELECT t.id, k.id FROM {{t}} t LEFT JOIN {side} k ON {on} WHERE {where}",
    "SELECT {output} FROM {{t}} t WHERE EXISTS (SELECT FROM {side} k WHERE {on} AND k.id < t.id)",
    "SELECT {output} FROM {{t}} t WHERE EXISTS (SELECT FROM {side} k WHERE {on})"
    " AND NOT EXISTS (SELECT FROM {{k}} k WHERE {other_on} AND k.id < 3)",
    "SELECT t.id, k.id, j.id FROM {{t}} t JOIN {side} k ON {on}"
    " JOIN {{k}} j ON j.c2 = t.c2 AND j.id < 4",
    "SELECT n, (SELECT sum(t.id) FROM {{t}} t WHERE t.id > n"
    " AND ({left}) IN (SELECT {right} FROM {side} k WHERE k.id % 3 = n))"
    " FROM generate_series(0, 2) n",
    "SELECT n, (SELECT sum(t.id + k.id) FROM {{t}} t JOIN {side} k ON {on} AND k.id % 3 = n)"
    " FROM generate_series(0, 2) n",
]


def set_random_zone(db, rng):
    db.execute(f"SET timezone = '{rng.choice(['UTC', 'America/New_York', 'Asia/Kolkata'])}'")


@pytest.mark.parametrize("seed", range(10))
def test_random_conditions(db, lake, seed):
    rng = random.Random(seed)
    table = random_twins(db, lake, rng, "t")
    set_random_zone(db, rng)
    partial = pushed = 0
    for _ in range(120):
        query = "SELECT id FROM {} WHERE " + random_condition(rng, table.columns)
        expected = expected_answer(db, query.replace("{}", table.heap, 1))
        if expected is None:
            continue
        randomize_settings(db, rng)
        query = query.replace("{}", table.name, 1)
        assert as_text(db, query) == expected, query
        partial += 0 < len(expected) < 700
        pushed += any("Pushed Filter" in node for node in db.plan(query, "COSTS"))
    assert partial > 20
    assert pushed > 40


@pytest.mark.parametrize("seed", range(4))
def test_random_limits(db, lake, seed):
    rng = random.Random(seed)
    table = random_twins(db, lake, rng, "t")
    spared = 0
    for _ in range(80):
        key = rng.choice([column.name for column in table.columns] + ["id % 97", "c4 * 2"])
        where = rng.choice(["true", random_condition(rng, table.columns, depth=1)])
        order = f"{key} {rng.choice(['ASC', 'DESC'])} NULLS {rng.choice(['FIRST', 'LAST'])}"
        limit = rng.choice(
            [", id LIMIT 1", ", id DESC LIMIT 7 OFFSET 30", "FETCH FIRST 5 ROWS WITH TIES"]
        )
        query = f"SELECT id FROM @ WHERE {where} ORDER BY {order} {limit}"
        if (expected := expected_answer(db, query.replace("@", table.heap))) is None:
            continue
        randomize_settings(db, rng)
        query = query.replace("@", table.name)
        assert as_text(db, query) == expected, query
        spared += count_spared_scans(db, query) if where == "true" else 0
    assert spared > 8


def random_key(rng, table, keys):
    column = rng.choice([*table.columns, table.columns[-1]])
    alike = [other for other in keys.columns if other.type == column.type]
    related = [other for other in keys.columns if other.type in column.relatives]
    return f"t.{column.name}", f"k.{rng.choice(rng.choice([alike, related])).name}"


def random_join(rng, table, keys):
    def escaped(condition):
        return "(" + condition.replace("{", "{{").replace("}", "}}") + ")"

    pairs = [random_key(rng, table, keys) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
    chosen = rng.choice(["true", "id < 4", "id < 0", random_condition(rng, keys.columns, depth=0)])
    return rng.choice(JOINS).format(
        output=rng.choice(["t.id", "t.id", "count(*), sum(t.id)", "DISTINCT t.c1"]),
        where=escaped(rng.choice(["true", random_condition(rng, table.columns, "t.", 1)])),
        side=f"(SELECT * FROM {{k}} WHERE {escaped(chosen)})",
        on=" AND ".join(" = ".join(rng.sample(pair, 2)) for pair in pairs),
        other_on=" = ".join(random_key(rng, table, keys)),
        left=", ".join(left for left, _ in pairs),
        right=", ".join(right for _, right in pairs),
    )


@pytest.mark.parametrize("seed", range(10))
def test_random_joins(db, lake, seed):
    rng = random.Random(seed)
    table = random_twins(db, lake, rng, "t", (0, 1, 200))
    keys = random_twins(db, lake, rng, "k", (0, 1, 12))
    db.execute(f"ANALYZE {table.heap}, {keys.heap}" + rng.choice(["", ", k"]))
    set_random_zone(db, rng)
    pushed = 0
    for _ in range(80):
        query = random_join(rng, table, keys)
        expected = expected_answer(db, query.format(t=table.heap, k=keys.heap))
        if expected is None:
            continue
        randomize_settings(db, rng)
        query = query.format(t=table.name, k=rng.choice([keys.name, keys.heap]))
        assert as_text(db, query) == expected, query
        pushed += any(
            node.get("Custom Plan Provider") == "Key Filter" for node in db.plan(query, "COSTS")
        )
    assert pushed > 25
