"""Expressions that the workers compute have PostgreSQL's values, and its errors."""

import random

import psycopg
import pytest

from support.twins import random_condition, random_constant, random_twins, randomize_settings

TIMES = ["2024-03-31 00:59:30.5", "2024-03-31 01:30", "2024-10-27 00:30", "2024-10-27 01:10"]
TIMES += ["1999-12-31 23:59:59.999999", "2018-11-04 02:30", "1900-01-01", "0001-01-01", "infinity"]
COLUMNS = {
    "small smallint": ["0", "-1", "3", "181", "-32768"],
    "medium integer": ["0", "7", "-5", "46341"],
    "big bigint": ["1", "-1", "12", "4611686018427387904", "9007199254740993"],
    "price numeric(12,2)": ["0", "-0.01", "2.50", "9999999999.99"],
    "amount numeric": ["1", "0.000000000125", "-2.750", "999999999999999999", "NaN"],
    "single real": ["0", "1.5", "-0.1", "NaN"],
    "double float8": ["-0", "0.5", "3", "1e-200", "1e200", "Infinity", "NaN"],
    "day date": ["2024-02-29", "2018-11-04", "1969-12-28", "2023-01-01", "9999-12-31"],
    "clock timestamp": TIMES,
    "moment timestamptz": TIMES,
}
NAMES = [column.split()[0] for column in COLUMNS]
ZONES = ["UTC", "Europe/Berlin", "America/Sao_Paulo", "Asia/Kathmandu"]
UNITS = ["year", "quarter", "month", "day", "hour", "minute"]
PARTS = [*UNITS, "week", "isoyear", "doy", "dow", "isodow", "epoch"]
EXTREMES = ["greatest", "least"]


def random_time(rng, depth):
    if depth == 0:
        return rng.choice(NAMES[7:])
    time = random_time(rng, depth - 1)
    if rng.random() < 0.3:
        span = rng.choice(["90 minutes", "1 day", "-3 days 1 hour", "1 month", "3000000 days"])
        step = rng.choice([f"interval '{span}'", "medium", "7"])
        return f"({time} {rng.choice('+-')} {step})"
    if rng.random() < 0.15:
        stride = rng.choice(["15 minutes", "2 days 1 second", "1 month", "0"])
        return f"date_bin('{stride}', {time}, '{rng.choice(TIMES[:-1])}')"
    if rng.random() < 0.1:
        return f"{rng.choice(EXTREMES)}({time}, {random_time(rng, 0)})"
    if rng.random() < 0.5:
        return f"({time})::{rng.choice(['date', 'timestamp', 'timestamptz'])}"
    return f"date_trunc('{rng.choice([*UNITS, 'WEEK'])}', {time})"


def random_number(rng, depth):
    choice = rng.random()
    if depth == 0:
        return rng.choice(NAMES[:7])
    if choice < 0.1:
        unit, time = rng.choice(PARTS), random_time(rng, depth - 1)
        return rng.choice([f"extract({unit} FROM {time})", f"date_part('{unit}', {time})"])
    if choice < 0.15:
        span = f"{random_time(rng, depth - 1)} - {random_time(rng, 0)}"
        forms = ["extract(epoch FROM {})", "extract(day FROM {})", "({} > '1 day')::int"]
        return rng.choice([*forms, "(day - date '2020-01-01')"]).format(span)
    number = random_number(rng, depth - 1)
    if choice < 0.3:
        types = ["int", "bigint", "numeric", "numeric(5,1)", "numeric(30,3)", "float8"]
        return f"({number}){rng.choice(['', '', '::text'])}::{rng.choice(types)}"
    if choice < 0.55:
        name = rng.choice(
            ["-", "abs", "round", "trunc", "floor", "ceil", "sqrt", "ln", "exp", "log"]
        )
        digits = rng.choice([-1, 0, 1, 2, 11, 20])
        if name in ("round", "trunc") and rng.random() < 0.5:
            return f"{name}(({number})::numeric, {digits})"
        return f"({name}({number}))"
    other = rng.choice([random_number(rng, depth - 1), "2", "(-1)", "0.25", "1000"])
    if choice < 0.6:
        return f"{rng.choice(['nullif', *EXTREMES])}({number}, {other})"
    if choice < 0.7:
        return f"({number} {rng.choice(['<', '<=', '=', '<>', '>'])} {other})::int"
    return f"({number} {rng.choice('+++---***//%&|^')} {other})"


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
        bound = rng.choice(["'2018-11-04'", *NAMES[7:]] if is_time else ["1", *NAMES[:7]])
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


def random_choice(rng, columns, operand):
    """A CASE or COALESCE of some operands."""
    dice = rng.random()
    if dice < 0.25:
        return f"coalesce({operand()}, {operand()}, {operand()})"
    subject = rng.choice(columns) if dice < 0.45 else None
    whens = " ".join(
        f"WHEN {random_constant(rng, subject.type) if subject else random_condition(rng, columns)}"
        f" THEN {operand()}"
        for _ in range(rng.randint(1, 3))
    )
    otherwise = rng.choice(["", f"ELSE {operand()}"])
    return f"CASE {subject.name if subject else ''} {whens} {otherwise} END"


def random_value(rng, columns, types, depth):
    """An expression on the columns of some types, which are alike."""
    if depth == 0:
        column = rng.choice([column for column in columns if column.type in types])
        return column.name if rng.random() < 0.8 else random_constant(rng, column.type)

    def operand():
        return random_value(rng, columns, types, rng.randrange(depth))

    if "text" in types and rng.random() < 0.7:
        start, count = rng.randint(0, 3), rng.choice([-1, 0, 1, 1, 2, 16])
        calls = ["lower({})", "upper({})", f"left({{}}, {count})", f"substr({{}}, {start})"]
        delimiter = rng.choice(["a", " ", "ab", ""])
        calls += ["trim({})", f"split_part({{}}, '{delimiter}', {count})", "nullif({}, 'a')"]
        calls += ["ltrim({})", "rtrim({})", f"right({{}}, {count})", "({0} || '-' || {0})"]
        calls += [f"replace({{}}, '{delimiter}', '{rng.choice(['', 'é', 'aab'])}')"]
        calls += ["greatest({}, 'b')", "least(NULL, {0}, upper({0}))"]
        return rng.choice([*calls, f"substring({{}} FROM {start} FOR {abs(count)})"]).format(
            operand()
        )
    if "integer" in types and rng.random() < 0.3:
        text, part = (random_value(rng, columns, ["text", "char(4)"], depth - 1) for _ in "12")
        length = rng.choice([f"length({text})", f"strpos({text}, {part})", f"strpos({text}, 'b')"])
        return f"({operand()} {rng.choice('+-*')} {rng.choice([length, operand()])})"
    return random_choice(rng, columns, operand)


@pytest.mark.parametrize("seed", range(6))
def test_random_choices_and_text(db, lake, seed):
    rng = random.Random(seed)
    table = random_twins(db, lake, rng, "t", (0, 1, 200))
    families = [["text", "varchar(4)", "char(4)"], ["smallint", "integer", "numeric(12,2)"]]
    pushed = 0
    for _ in range(60):
        types = rng.choice([*families, *families, ["char(4)"], ["uuid"], ["timestamp"]])
        value = random_value(rng, table.columns, types, rng.randint(0, 3))
        where = f"FILTER (WHERE {random_condition(rng, table.columns, depth=1)})"
        total = "sum" if "integer" in types else "count" if "uuid" in types else "max"
        for query in (
            f"SELECT id FROM @ WHERE {value} {rng.choice(['=', '<>', '<'])} "
            + random_constant(rng, rng.choice(types)),
            f"SELECT id FROM @ WHERE {value} {rng.choice(['=', '<>', '<'])} "
            + random_value(rng, table.columns, types, 0),
            f"SELECT id, {value}, count(*) FROM @ GROUP BY 1, 2",
            f"SELECT id, {total}({value}) {where}, count(*) {where} FROM @ GROUP BY 1",
        ):
            # A scan may be spared a value that PostgreSQL cannot convert to compare it.
            if (expected := outcome(db, query.replace("@", table.heap))) != "error":
                randomize_settings(db, rng)
                assert outcome(db, query.replace("@", table.name)) == expected, query
        if expected != "error":
            pushed += "Pushed Aggregates" in db.explain(query.replace("@", table.name))
    assert pushed > 10


def check_each_value(db, lake, type_, values, expressions):
    """Compare with a heap table row by row, so that an error hides no other row."""
    lake.put("t/a.csv", "n,v\n" + "".join(f'{n},"{value}"\n' for n, value in enumerate(values)))
    lake.table(f"n int, v {type_}", "t/", name="t", header="true")
    db.execute("CREATE TABLE heap AS TABLE t")
    for expression in expressions:
        query = f"SELECT n, {expression}, count(*) FROM @ WHERE n BETWEEN # GROUP BY 1, 2"
        assert "Pushed Group Key" in db.explain(query.replace("@", "t").replace("#", "1 AND 0"))
        spans = ["0 AND 99999"]
        if outcome(db, query.replace("@", "heap").replace("#", spans[0])) == "error":
            spans = [f"{n} AND {n}" for n in range(len(values))]
        for some in (query.replace("#", span) for span in spans):
            assert outcome(db, some.replace("@", "t")) == outcome(db, some.replace("@", "heap"))


def test_a_float_becomes_a_numeric_of_fifteen_digits(db, lake):
    rng = random.Random(0)
    values = [rng.uniform(-1, 1) * 10 ** rng.randint(-7, 17) for _ in range(2000)]
    values += [round(value, rng.randint(0, 6)) for value in values]
    values += [10.0**power * (1 + step * 2**-52) for power in range(-6, 17) for step in (-9, -1, 0)]
    values += [2.0**power for power in range(-20, 55)]
    values += [n + 0.5 for n in range(10**14, 10**14 + 4)] + [10**13 + 0.25, 10**13 + 0.75, -0.0]
    check_each_value(db, lake, "float8", values, ["v::numeric", "round(v::numeric, 2)"])


@pytest.mark.parametrize("seed", range(3))
def test_quotients_have_postgresqls_digits(db, lake, seed):
    rng = random.Random(seed)

    def number():
        digits = rng.choice([rng.randrange(10 ** rng.randint(1, 17)), 10 ** rng.randint(0, 9), 5])
        return f"{rng.choice(['', '-'])}{digits}e-{rng.choice([0, 0, 2, 2, 6, rng.randint(0, 18)])}"

    lines = [f"{n},{number()},{number()}\n" for n in range(3000)]
    lines += [f"{n},{10**12 + n},0.3\n" for n in range(3000, 3600)]
    lake.put("t/a.csv", "n,a,b\n" + "".join(lines) + "3600,,1\n")
    lake.table("n int, a numeric, b numeric", "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")
    for divisor in "nullif(b, 0)", "60", "100.0", "-1.19":
        q = f"a / {divisor}"
        for query in (
            f"SELECT n, sum({q}) FROM @ GROUP BY n",
            f"SELECT n / 100, sum({q}), avg({q}) FROM @ GROUP BY 1",
            f"SELECT DISTINCT n, round({q}, 2), trunc({q}, 7), floor({q}), ceil({q}) FROM @",
            f"SELECT n, max(({q})::bigint) FROM @ WHERE abs(a) < 9 GROUP BY n",
        ):
            expected = outcome(db, query.replace("@", "heap"))
            assert outcome(db, query.replace("@", "t")) == expected, query
            assert "Pushed Group Key" in db.plan(query.replace("@", "t"), "COSTS")[-1], query
    assert db.explain("SELECT sum(a / b) FROM t WHERE n >= 3000")["Actual Rows"] == 1
    assert db.error("SELECT sum(a / (b - b)) FROM t").message == "division by zero"


@pytest.mark.parametrize("scale", [0, 2, 7, 18])
def test_a_constant_divides_decimals_of_every_size(db, lake, scale):
    rng = random.Random(scale)
    digits = [rng.getrandbits(bits) for bits in range(1, 60) for _ in range(8)]
    digits += [2**bits + step for bits in range(60) for step in (-1, 0)]
    digits += [n * 10**zeros + step for n in (1, 61) for zeros in range(17) for step in (-1, 0)]
    lines = [f"{n},{rng.choice('+-')}{each}e-{scale}\n" for n, each in enumerate(digits)]
    lake.put("t/a.csv", "n,a\n" + "".join(lines))
    lake.table(f"n int, a numeric(18, {scale})", "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")
    for divisor in "60", "1", "-1.19", "9999", "0.000007", "1000000007", "123456789012345678":
        query = f"SELECT n, sum(a / {divisor})::text FROM @ GROUP BY n"
        assert outcome(db, query.replace("@", "t")) == outcome(db, query.replace("@", "heap"))
        assert "Pushed Group Key" in db.plan(query.replace("@", "t"), "COSTS")[-1], query
    assert db.error("SELECT sum(a / 0) FROM t").message == "division by zero"


@pytest.mark.parametrize("style", ["ISO, MDY", "ISO, DMY"])
def test_a_cast_of_text_takes_no_more_than_postgresql_does(db, lake, style):
    db.execute(f"SET timezone = 'Europe/Berlin'; SET datestyle = '{style}'")
    values = ["", "-", "12", "-007", " 5", "12.0", "1e3", ".5", "1,5", "32768", "NaN", "t", "no"]
    values += ["2024-03-04", "2024/03/04", "20240304", "2024-02-30", "4 Mar 2024", *TIMES]
    values += ["2024-03-04T23:30:00-05:00", "2024-03-04 10:00Z", "2024-03-04 23:59:59.9999996"]
    values += ["2024-03-31 02:30:00", "2024-10-27 02:30:00", "2024-03-04 10:00:00+16:30"]
    types = ["bool", "int2", "bigint", "numeric", "real", "float8"]
    types += ["date", "timestamp", "timestamptz"]
    check_each_value(db, lake, "text", values, [f"v::{type_}" for type_ in types])


def test_weeks_and_templates_around_new_year(db, lake):
    db.execute("SET timezone = 'America/Sao_Paulo'")
    days = [f"{year}-{day}" for year in range(1995, 2030) for day in ("12-29", "12-31", "01-03")]
    values = [*(f"{day} 01:02:03.9+00" for day in days), *TIMES, "0099-05-06"]
    templates = ["YYYY-MM", "yyyymmdd", "DD.MM.YYYY HH24:MI:SS", "DDD", "SSSS", "YYYY MI", "Mon"]
    expressions = [f"extract({part} FROM v)" for part in PARTS]
    expressions += [f"to_char(v::date, '{template}')" for template in templates]
    expressions += [f"to_char(v{cast}, '{templates[2]}')" for cast in ("", "::timestamp")]
    check_each_value(db, lake, "timestamptz", values, expressions)


def test_case_is_changed_as_the_collation_has_it(db, lake, collation):
    lake.put("t/a.csv", "s\nISTANBUL\nizmir\nÉCOLE\nΟΔΟΣ\n@AZ[`az{\n")
    lake.table("s text", "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")
    turkish = db.column("SELECT quote_ident(collname) FROM pg_collation WHERE collname ~ '^tr-x'")
    for name in ['"C"', collation, *turkish]:
        query = f"SELECT lower(s COLLATE {name}), upper(s COLLATE {name}) FROM @ GROUP BY 1, 2"
        assert outcome(db, query.replace("@", "t")) == outcome(db, query.replace("@", "heap"))


def test_ilike_follows_the_collation(db, lake, collation):
    lake.put("t/a.csv", 's\nISTANBUL\nİzmir\nizmir\nÉCOLE\nécole\nΟΔΟΣ\nA_b\n\u212a\n""\n')
    lake.table("s varchar(9)", "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")
    for name in '"C"', collation:
        for pattern in "i%", "%I_", "_COLE", "É%", "%ς", "a\\_B", "k", "":
            for operator in "ILIKE", "NOT ILIKE":
                query = f"SELECT s FROM @ WHERE s COLLATE {name} {operator} '{pattern}'"
                expected = outcome(db, query.replace("@", "heap"))
                assert outcome(db, query.replace("@", "t")) == expected != "error", query
    assert "Pushed Filter" in db.explain("SELECT s FROM t WHERE s ILIKE 'izmir'")


@pytest.mark.parametrize(
    ("type_", "value"), [("char(2)", "abc"), ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1g")]
)
def test_a_bad_char_or_uuid_is_not_grouped(db, lake, type_, value):
    lake.put("t/a.csv", f"v\n{value}\n")
    query = f"SELECT v, count(*) FROM {lake.table(f'v {type_}', 't/')} GROUP BY 1"
    assert "Pushed Group Key" in db.plan(query, "COSTS")[-1]
    assert value in db.error(query)


def test_a_choice_has_the_parameters_of_each_run(db, lake):
    lake.put("t/a.csv", "n\n1\n2\n3\n")
    lake.table("n int", "t/", name="t")
    db.execute("SET plan_cache_mode = force_generic_plan")
    db.execute("PREPARE q(int) AS SELECT count(*) FILTER (WHERE n > $1) FROM t")
    assert [db.value(f"EXECUTE q({n})") for n in (0, 2, "NULL")] == [3, 1, 0]
    assert "Pushed Aggregates" in db.explain("EXECUTE q(1)")
    guarded = "CASE WHEN $1 = 0 THEN 0 WHEN n > 4 / $1 THEN n END"
    db.execute(f"PREPARE guarded(int) AS SELECT sum({guarded}) FROM t")
    assert [db.value(f"EXECUTE guarded({n})") for n in (0, 2)] == [0, 3]
    query = "SELECT (SELECT count(*) FILTER (WHERE n > k) FROM t) FROM generate_series(0, 2) k"
    assert db.column(query) == [3, 2, 1]


def test_the_days_of_an_interval_are_added_first(db, lake):
    lake.put("t/a.csv", "ts\n2024-01-05 10:00\n")
    query = f"SELECT max(ts + interval '@') FROM {lake.table('ts timestamp', 't/')}"
    assert "Pushed Aggregates" in db.explain(query.replace("@", "1 day -1 second"))
    error = db.error(query.replace("@", "-3000000 days +72000000 hours"))
    assert error.message == "timestamp out of range"


def test_a_guard_keeps_a_division_safe(db, store):
    store.put("t/a.csv", "a,b\n6,3\n1,0\n1,2\n")
    table = store.table("a int, b int", "t/")
    query = f"SELECT sum(a / b) FROM {table} WHERE b <> 0 AND a / b > 1"
    assert db.value(query) == 2
    assert {"Pushed Filter", "Pushed Aggregates"} <= db.explain(query).keys()
    assert db.error(f"SELECT sum(a / b) FROM {table}").message == "division by zero"


@pytest.mark.parametrize("guard", ["a # b <> 0", "gcd(a - b, 0) > 0"])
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


def test_like_finds_a_part_among_many_near_misses(db, lake):
    part = "aaaaabaaaaaaaaaaaaaaaaaaa"
    values = ["a" * n + middle + "a" * 30 for n in (4, 5, 100, 3000) for middle in ("b", "c")]
    lake.put("t/a.csv", "s\n" + "\n".join(values))
    query = f"SELECT s FROM {lake.table('s text', 't/')} WHERE s LIKE '%{part}%'"
    assert db.column(query) == [value for value in values if part in value]


def test_text_beyond_the_memory_limit_is_left_to_postgresql(db, lake):
    lake.put("t/a.csv", "s\n" + ("a" * 100 + "\n") * 1000)
    query = f"SELECT sum(length(replace(s, 'a', '{'b' * 300}'))) FROM {lake.table('s text', 't/')}"
    assert db.explain(query)["Actual Rows"] == 1
    db.set(memory_limit="8MB")
    assert db.value(query) == 30_000_000
    assert db.explain(query)["Actual Rows"] > 500
