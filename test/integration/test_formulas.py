"""Expressions that the workers compute have PostgreSQL's values, and its errors."""

import random

import psycopg
import pytest

TIMES = ["2024-03-31 00:59:30.5", "2024-03-31 01:30", "2024-10-27 00:30", "2024-10-27 01:10"]
TIMES += ["1999-12-31 23:59:59.999999", "2018-11-04 02:30", "1900-01-01", "0001-01-01", "infinity"]
COLUMNS = {
    "small smallint": ["0", "-1", "3", "181", "-32768"],
    "medium integer": ["0", "7", "-5", "46341"],
    "big bigint": ["1", "-1", "12", "4611686018427387904", "9007199254740993"],
    "price numeric(12,2)": ["0", "-0.01", "2.50", "9999999999.99"],
    "amount numeric": ["1", "0.000000000125", "-2.750", "999999999999999999", "NaN"],
    "single real": ["0", "1.5", "-0.1"],
    "double float8": ["-0", "0.5", "3", "1e-200", "1e200", "Infinity"],
    "day date": ["2024-02-29", "2018-11-04", "1969-12-28", "2023-01-01", "9999-12-31"],
    "clock timestamp": TIMES,
    "moment timestamptz": TIMES,
}
NAMES = [column.split()[0] for column in COLUMNS]
ZONES = ["UTC", "Europe/Berlin", "America/Sao_Paulo", "Asia/Kathmandu"]
UNITS = ["year", "quarter", "month", "day", "hour", "minute"]


def random_time(rng, depth):
    if depth == 0:
        return rng.choice(NAMES[7:])
    time = random_time(rng, depth - 1)
    if rng.random() < 0.5:
        return f"({time})::{rng.choice(['date', 'timestamp', 'timestamptz'])}"
    return f"date_trunc('{rng.choice([*UNITS, 'WEEK'])}', {time})"


def random_number(rng, depth):
    choice = rng.random()
    if depth == 0:
        return rng.choice(NAMES[:7])
    if choice < 0.15:
        return f"extract({rng.choice([*UNITS, 'dow'])} FROM {random_time(rng, depth - 1)})"
    number = random_number(rng, depth - 1)
    if choice < 0.35:
        return f"({number})::{rng.choice(['int', 'bigint', 'numeric', 'float8'])}"
    other = rng.choice([random_number(rng, depth - 1), "2", "(-1)", "0.25", "1000"])
    return f"({number} {rng.choice('++--**/%')} {other})"


def outcome(db, query):
    try:
        return sorted(db.column(f"SELECT q::text FROM ({query.replace('%', '%%')}) q", ()))
    except (psycopg.DataError, psycopg.ProgrammingError, psycopg.NotSupportedError):
        return "error"


@pytest.mark.parametrize("seed", range(6))
def test_random_expressions(db, lake, seed):
    rng = random.Random(seed)
    pools = [[*rng.sample(values, 3), ""] for values in COLUMNS.values()]
    lines = [f"{n}," + ",".join(map(rng.choice, pools)) for n in range(100)]
    lake.put("t/a.csv", "\n".join([",".join(["n", *NAMES]), *lines]))
    lake.table(", ".join(["n int", *COLUMNS]), "t/", name="t")
    db.execute("CREATE TABLE heap AS SELECT * FROM t")

    pushed = 0
    for _ in range(100):
        db.execute(f"SET timezone = '{rng.choice(ZONES)}'")
        is_time = rng.random() < 0.35
        value = (random_time if is_time else random_number)(rng, rng.randint(1, 3))
        bound = "'2018-11-04'" if is_time else "1"
        for query in (
            f"SELECT n, min({value}) FROM {{}} GROUP BY n",
            f"SELECT n FROM {{}} WHERE {value} {rng.choice(['<', '=', '>='])} {bound}",
            f"SELECT n, {value}, count(*) FROM {{}} WHERE {value} IS NOT NULL GROUP BY 1, 2",
            f"SELECT n, {'count' if is_time else 'sum'}({value}) FROM {{}} GROUP BY n",
        ):
            expected = outcome(db, query.format("heap"))
            assert outcome(db, query.format("t")) == expected, query
        pushed += expected != "error" and "Pushed Aggregates" in db.explain(query.format("t"))
    assert pushed > 40


def test_a_guard_keeps_a_division_safe(db, store):
    store.put("t/a.csv", "a,b\n6,3\n1,0\n1,2\n")
    table = store.table("a int, b int", "t/")
    query = f"SELECT sum(a / b) FROM {table} WHERE b <> 0 AND a / b > 1"
    assert db.value(query) == 2
    assert {"Pushed Filter", "Pushed Aggregates"} <= db.explain(query).keys()
    assert db.error(f"SELECT sum(a / b) FROM {table}").message == "division by zero"


@pytest.mark.parametrize("guard", ["a <> b", "abs(a - b) > 0", "nullif(a, b) IS NOT NULL"])
def test_a_guard_need_not_be_pushed_itself(db, lake, guard):
    lake.put("t/a.csv", "a,b\n6,3\n1,1\n1,2\n")
    query = f"SELECT a FROM {lake.table('a int, b int', 't/')} WHERE {guard} AND 6 / (a - b) > 1"
    assert db.column(query) == [6]
    assert {"Pushed Filter", "Filter"} <= db.explain(query).keys()


def test_a_computed_key_can_be_used_further(db, lake):
    lake.put("t/a.csv", "ts\n2024-01-05 10:00\n2024-01-05 11:00\n2024-01-06 00:00\n")
    table = lake.table("ts timestamp", "t/")
    query = f"SELECT to_char(ts::date, 'DD'), count(*) FROM {table} GROUP BY ts::date ORDER BY 1"
    assert db.rows(query) == [("05", 2), ("06", 1)]
    assert db.explain(query)["Actual Rows"] == 2
