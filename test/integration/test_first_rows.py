"""DISTINCT ON and row_number() = 1 give what a heap table gives, from few of the scan's rows."""

import random

import pytest

from support.twins import (
    as_text,
    count_spared_scans,
    expected_answer,
    make_twins,
    random_condition,
    random_twins,
    randomize_settings,
)

NUMBERED = "SELECT * FROM (SELECT {}, row_number() OVER ({}) AS n FROM @ {}) numbered WHERE {}"
LATEST = "SELECT DISTINCT ON (k) * FROM @ ORDER BY k, v DESC"


def check(db, query):
    """The rows that the scan returned."""
    assert as_text(db, query.replace("@", "t")) == as_text(db, query.replace("@", "heap")), query
    return db.scans(query.replace("@", "t"))[0]["Actual Rows"]


@pytest.mark.parametrize("seed", range(6))
def test_random_first_rows(db, lake, seed):
    rng = random.Random(seed)
    table = random_twins(db, lake, rng, "t")
    names = [column.name for column in table.columns[1:]]
    spared = 0
    for _ in range(80):
        chosen = rng.sample([*names, "id % 7", "lower(c12)"], 4)
        groups = ", ".join(chosen[: rng.randint(1, 2)])
        order = ", ".join(
            f"{key} {rng.choice(['ASC', 'DESC'])} NULLS {rng.choice(['FIRST', 'LAST'])}"
            for key in [*chosen[rng.randint(2, 4) :], "id"]
        )
        output = rng.choice(["*", *[", ".join(["id", *rng.sample(names, 2)])] * 5])
        where = "WHERE " + rng.choice(["true", random_condition(rng, table.columns, depth=1)])
        query = rng.choice(
            [
                f"SELECT DISTINCT ON ({groups}) {output} FROM @ {where} ORDER BY {groups}, {order}",
                NUMBERED.format(output, f"PARTITION BY {groups} ORDER BY {order}", where, "n = 1"),
            ]
        )
        if (expected := expected_answer(db, query.replace("@", table.heap))) is None:
            continue
        randomize_settings(db, rng)
        query = query.replace("@", table.name)
        assert as_text(db, query) == expected, query
        spared += count_spared_scans(db, query) if where == "WHERE true" else 0
    assert spared > 5


@pytest.fixture
def visits(db, lake):
    """Ten rows for each of three keys."""
    make_twins(db, lake, "k int, v int", [f"{n % 3},{n * 7 % 30}" for n in range(30)])


@pytest.mark.parametrize(
    ("test", "nrows"),
    [
        *[(test, 3) for test in ("n = 1", "1 = n", "n <= 1", "n < 2", "2 > n", "n = 1 AND v > 28")],
        *[(test, 30) for test in ("n = 2", "n <= 2", "n >= 1", "n <> 2", "n = 1 OR v = 0", "true")],
        ("n <= (SELECT 2)", 30),
    ],
)
def test_only_a_test_for_the_first_number_is_pushed(db, visits, test, nrows):
    assert check(db, NUMBERED.format("v", "PARTITION BY k ORDER BY v DESC", "", test)) == nrows


@pytest.mark.parametrize(
    "query",
    [
        NUMBERED.format("count(*) OVER (PARTITION BY k)", "PARTITION BY k", "", "n = 1"),
        NUMBERED.format(
            "v, row_number() OVER (ORDER BY v)", "PARTITION BY k ORDER BY v", "", "n = 1"
        ),
        "SELECT * FROM (SELECT v, rank() OVER (PARTITION BY k) FROM @) ranked WHERE rank = 1",
        "SELECT DISTINCT ON (k) k, count(md5(v::text)) FROM @ GROUP BY k ORDER BY k",
        "SELECT DISTINCT ON (k) k, sum(v) OVER () FROM @ ORDER BY k",
        "SELECT DISTINCT ON (k) k, generate_series(9, v) AS n FROM @ ORDER BY k, v, n",
        "SELECT DISTINCT ON (k) v FROM @ JOIN generate_series(5, 9) i ON i < v ORDER BY k, v",
        "SELECT DISTINCT ON (k) v FROM @ ORDER BY k, md5(v::text)",
    ],
)
def test_queries_that_need_every_row_get_them(db, visits, query):
    assert check(db, query) == 30


def test_a_volatile_function_is_called_for_every_row(db, visits):
    db.execute("CREATE SEQUENCE s")
    db.execute("SELECT DISTINCT ON (k) k FROM t ORDER BY k, v, nextval('s')")
    assert db.value("SELECT currval('s')") == 30
    for table, calls in ("heap", 60), ("t", 90):
        db.execute(f"SELECT DISTINCT ON (k) nextval('s') FROM {table}")
        assert db.value("SELECT currval('s')") == calls


def test_a_scan_starts_afresh_for_new_parameters(db, visits):
    first = "SELECT DISTINCT ON (k) v FROM @ WHERE v > i ORDER BY k, v"
    check(db, f"SELECT i, ARRAY({first}), ({first} LIMIT 1) FROM generate_series(0, 30, 3) i")


def test_groups_by_a_partition_column_are_read_in_order_only_to_stop_early(db, lake):
    for day in range(20):
        lake.put(f"t/day={day}/a.csv", "v\n" + "".join(f"{day + n}\n" for n in range(50)))
    lake.table("v int, day int", "t/", name="t", partition_by="day")
    db.execute("CREATE TABLE heap AS TABLE t")
    latest = "SELECT DISTINCT ON (day) v FROM @ ORDER BY day, v DESC"
    assert check(db, latest) == 20
    assert check(db, NUMBERED.format("v", "PARTITION BY day ORDER BY v", "", "n = 1")) == 20
    [scan] = db.scans("SELECT DISTINCT ON (day) v FROM t ORDER BY day LIMIT 2")
    assert scan["Partition Order"] == ["day"]


def test_equal_keys_tie_however_they_are_spelt(db, lake):
    rows = ["1.0,-0,3", "1.00,0,1", "1,0,2", "2,0,6", "2,-0,4", "2,1,0"]
    make_twins(db, lake, "k numeric, f float8, v int", rows)
    assert check(db, "SELECT DISTINCT ON (k) * FROM @ ORDER BY k, f, v") == 4


def test_long_rows_go_to_the_backend(db, lake):
    lines = [f"{n % 2},{n},{'x' * length},{n}" for n, length in enumerate(range(4000, 4200))]
    make_twins(db, lake, "k int, v int, body text, w int", lines)
    assert 2 < check(db, LATEST) < 200
    assert 2 < check(db, LATEST.replace(" DESC", "")) < 200


@pytest.mark.parametrize(("run", "most", "least"), [(1, 300000, 300000), (10, 40000, 30000)])
def test_groups_that_outgrow_memory(db, lake, run, most, least):
    make_twins(db, lake, "k int, v int", [f"{n // run},{n * 7 % 11}" for n in range(300000)])
    db.set(memory_limit="2MB", chunk_size=16384)
    assert least <= check(db, LATEST) <= most


def test_groups_that_merge_no_rows_are_given_up(db, lake):
    make_twins(db, lake, "k int, v int", [f"{min(n, 100000)},{n}" for n in range(200000)])
    assert check(db, LATEST) == 100001
    db.set(memory_limit="2MB", chunk_size=16384, threads=1)
    assert check(db, LATEST) == 200000


def test_a_bad_value_in_a_later_row_is_still_found(db, lake):
    lake.put("t/a.csv", "k,v,w\n1,3,x\n1,2,5\n1,1,6\n")
    strict = lake.table("k int, v int, w int", "t/")
    assert '"x"' in db.error(LATEST.replace("@", strict).replace(" DESC", "")).message
    lenient = lake.table("k int, v int, w int", "t/", on_error="ignore")
    assert db.rows(f"SELECT DISTINCT ON (k) v FROM {lenient} ORDER BY k, v DESC") == [(2,)]
