"""Aggregates inside the scan give what a heap table with the same rows gives."""

import csv
import io
import random
import re

import pytest

from support.proxy import delay
from support.twins import as_text

COLUMNS = {
    "flag boolean": ["t", "f", "yes"],
    "small smallint": ["0", "-32768", "32767", " 7 ", "+3"],
    "medium integer": ["1", "2", "-2147483648", "2147483647"],
    "big bigint": ["0", "-1", "9223372036854775807", "-9223372036854775808", "12"],
    "price numeric(12,2)": ["0", "-0.01", "2.505", "9999999999.99", "-7", "1e2"],
    "wide numeric(40,20)": ["0.001", "-1.5", "12345678901234567890.5"],
    "amount numeric": ["1", "1.0", "1.00", "-0.000000000000000001", "999999999999999999", "-2.75"],
    "odd numeric": ["0.5", "1e-30", "1e40", "NaN", "Infinity", "-Infinity", "-3", "0.00", "10000"],
    # Sums of these are exact, in any order.
    "single real": ["0", "-0", "1.5", "-2.25", "8"],
    "double float8": ["0", "-0", "0.5", "-1024.125", "3"],
    "special float8": ["1", "NaN", "Infinity", "-Infinity", "-2"],
    "day date": ["2024-01-05", "1999-12-31", "5 Jan 2024", "infinity"],
    "moment timestamptz": ["2024-01-05 10:00:00", "2024-01-05 12:00:00+02", "1970-01-01"],
    "name text": ["", "a", "A", "é", "exactly 15 long", "exactly 16 long.", "exactly 16 long!"],
    "code varchar(3)": ["a", "ab", "ab  ", "b"],
}
NAMES = [column.split()[0] for column in COLUMNS]
NUMBERS = NAMES[1:11]
# Equal values of these differ in spelling, and a group may show any of them.
CANONICAL = {"amount": "trim_scale({})", "single": "{} + 0", "double": "{} + 0"}


def canonical(column, expression):
    return CANONICAL.get(column, "{}").format(expression)


def pushed(db, query):
    return any(scan.keys() & {"Pushed Aggregates", "Pushed Group Key"} for scan in db.scans(query))


def random_table(db, lake, rng):
    """A foreign table `t` of three partitions, and its copy `heap`."""
    pools = [rng.sample(values, rng.randint(1, len(values))) for values in COLUMNS.values()]
    pools = [pool + ["NULL"] * rng.choice([0, 1, 20]) for pool in pools]
    for part in range(3):
        text = io.StringIO()
        rows = [[rng.choice(pool) for pool in pools] for _ in range(rng.choice([0, 1, 50, 1500]))]
        csv.writer(text).writerows([NAMES, *rows])
        lake.put(f"t/part={part}/a.csv", text.getvalue())
    lake.table(", ".join([*COLUMNS, "part int"]), "t/", name="t", null="NULL", partition_by="part")
    db.execute("CREATE TABLE heap AS SELECT * FROM t")


def random_aggregate(rng):
    function = rng.choice(["count", "sum", "avg", "min", "max"])
    if rng.random() < 0.1:
        function = rng.choice(["variance", "var_pop", "stddev", "stddev_pop"])
        return f"{function}({rng.choice(NUMBERS[:4])})"
    if function == "count":
        return f"count({rng.choice(['*', *NAMES])})"
    if function in ("sum", "avg"):
        return f"{function}({rng.choice(NUMBERS)})"
    column = rng.choice(NAMES)
    if column == "flag":
        return f"{'bool_and' if function == 'min' else 'bool_or'}(flag)"
    collate = ' COLLATE "C"' if column in ("name", "code") else ""
    return canonical(column, f"{function}({column}{collate})")


def random_query(rng):
    keys = rng.sample([*NAMES, "part"], rng.choice([0, 1, 1, 2, 4]))
    shown = [canonical(key, key) for key in keys]
    where = rng.choice(["true", "true", "part > 0", "big > 0", "day < '2024-01-06'", "medium = 5"])
    if keys and rng.random() < 0.15:
        inner = f"SELECT DISTINCT {', '.join(keys)} FROM {{}} WHERE {where}"
        return f"SELECT {', '.join(shown)} FROM ({inner}) s"

    aggregates = [random_aggregate(rng) for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.1:
        aggregates = aggregates[: rng.randint(0, 1)] + ["sum(DISTINCT big)"]
        for name in rng.sample(NAMES, rng.randint(1, 3)):
            aggregates += [f"count(DISTINCT {name})" + rng.choice(["", " FILTER (WHERE flag)"])]
    elif rng.random() < 0.15:
        argument = rng.choice([*NAMES, "big % 5", "lower(name)"])
        aggregates = [f"count(DISTINCT {argument})"]
        aggregates += [f"avg(DISTINCT {argument})"] * (argument in NAMES[1:5])
        having = rng.choice(["", f" HAVING {aggregates[0]} > 1 ORDER BY {aggregates[0]}"])
        group = f" GROUP BY {', '.join(keys)}" if keys else ""
        return f"SELECT {', '.join(shown + aggregates)} FROM {{}} WHERE {where}{group}{having}"
    query = f"SELECT {', '.join(shown + aggregates)} FROM {{}} WHERE {where}"
    if keys:
        query += f" GROUP BY {', '.join(keys)}"
    return query + (" HAVING min(small) < 5" if rng.random() < 0.2 else "")


@pytest.mark.parametrize("seed", range(12))
def test_random_aggregates_equal_a_heap_tables(db, lake, seed):
    rng = random.Random(seed)
    random_table(db, lake, rng)
    queries = [random_query(rng) for _ in range(40)]
    for query in queries:
        db.set(
            threads=rng.choice([1, 2, 5]),
            chunk_size=rng.choice([256, 4096, 262144]),
            memory_limit=rng.choice(["1MB", "256MB"]),
        )
        assert as_text(db, query.format("t")) == as_text(db, query.format("heap")), query
    assert sum(pushed(db, query.format("t")) for query in queries) > len(queries) / 2


# Equal values of the others differ in spelling.
PLAIN_KEYS = ["flag", "small", "price", "day", "name", "part", "big % 3", "md5(code)"]


@pytest.mark.parametrize("seed", range(4))
def test_random_grouping_sets(db, lake, seed):
    rng = random.Random(seed)
    random_table(db, lake, rng)
    npushed = 0
    for _ in range(25):
        a, b, c = rng.sample(PLAIN_KEYS, 3)
        sets = rng.choice(
            [
                f"ROLLUP ({a}, {b}, {c})",
                f"CUBE ({a}, {b}), {c}",
                f"GROUPING SETS (({a}, {b}), ({c}), (), ())",
                f"GROUPING SETS ({a}, {b}, {c})",
            ]
        )
        shown = ", ".join([a, b, c, *(random_aggregate(rng) for _ in range(3))])
        query = f"SELECT {shown}, grouping({a}, {c}), 'x' FROM {{}}"
        query += f" WHERE {rng.choice(['true', 'true', 'medium = 5'])} GROUP BY {sets}"
        query += rng.choice(["", f" HAVING count(*) > 1 OR {a} IS NULL", " ORDER BY 2, 1"])
        db.execute(f"SET enable_hashagg = {rng.random() < 0.7}")
        db.execute(f"SET work_mem = '{rng.choice(['64kB', '4MB'])}'")
        assert as_text(db, query.format("t")) == as_text(db, query.format("heap")), query
        npushed += pushed(db, query.format("t"))
    assert npushed > 12


@pytest.mark.parametrize("aggregate", ["count(*)", "count(DISTINCT medium)"])
@pytest.mark.parametrize("keys", ["part + 1", "ROLLUP (part + 1)"])
def test_a_key_that_is_computed_again_above_the_groups(db, lake, aggregate, keys):
    random_table(db, lake, random.Random(1))
    for shown, order in [
        ("part + 1, lag(part + 1) OVER (ORDER BY part + 1)", 1),
        ("coalesce(part + 1, 0), count(*) OVER ()", 1),
        ("part + 1 + floor(random())", 2),
    ]:
        query = f"SELECT {shown}, {aggregate} FROM {{}} GROUP BY {keys} ORDER BY {order}"
        assert as_text(db, query.format("t")) == as_text(db, query.format("heap")), query


@pytest.mark.parametrize("seed", range(4))
def test_random_aggregates_of_several_tables(db, lake, seed):
    rng = random.Random(seed)
    random_table(db, lake, rng)
    members = ["TABLE #", "TABLE heap", "SELECT * FROM # WHERE flag", "(TABLE # UNION ALL TABLE #)"]
    npushed = 0
    for _ in range(30):
        union = " UNION ALL ".join(["TABLE #", *rng.sample(members, 2)])
        query = random_query(rng).format(f"({union}) u")
        assert as_text(db, query.replace("#", "t")) == as_text(db, query.replace("#", "heap"))
        npushed += pushed(db, query.replace("#", "t"))
    assert npushed > 5


@pytest.mark.parametrize("partitionwise", ["on", "off"])
def test_partitions_are_aggregated_one_by_one(db, lake, partitionwise):
    lake.put("old/a.csv", "n,year,k\n" + "1,2020,a\n2,2021,b\n3,2021,a\n" * 50)
    old = lake.table("n int, year int, k text", "old/")
    db.execute(f"""
        SET enable_partitionwise_aggregate = {partitionwise};
        CREATE TABLE t (k text, year int, n int) PARTITION BY RANGE (year);
        CREATE TABLE past PARTITION OF t FOR VALUES FROM (0) TO (2024) PARTITION BY LIST (k);
        ALTER TABLE past ATTACH PARTITION {old} DEFAULT;
        CREATE TABLE present PARTITION OF t DEFAULT;
        INSERT INTO t VALUES ('a', 2024, 7), ('c', 2025, NULL);
        CREATE TABLE heap AS TABLE t""")
    for query in (
        "SELECT upper(k), sum(n), count(*) FROM {} GROUP BY 1",
        "SELECT avg(n), max(year) FROM {} WHERE year > 2020",
        "SELECT count(*) FROM {} WHERE year < 2024",
    ):
        assert as_text(db, query.format("t")) == as_text(db, query.format("heap")), query
        assert pushed(db, query.format("t")), query
    for where in "year > (SELECT 2024)", "now() IS NULL":
        query = f"SELECT k, count(*) FROM {{}} WHERE {where} GROUP BY k"
        assert as_text(db, query.format("t")) == as_text(db, query.format("heap")), query
        for source in "t", "(TABLE t UNION ALL TABLE heap) u":
            assert partitionwise == "on" or db.explain(query.format(source))["Actual Loops"] == 0


def test_a_variance_is_not_negative(db, lake):
    lake.put("t/a.csv", "f\n0\n" + "1e-162\n" * 900)
    assert db.value(f"SELECT var_pop(f)::text FROM {lake.table('f float8', 't/')}") == "0"


def test_a_member_without_rows_makes_no_group(db, lake):
    lake.put("t/a.csv", "k,n\na,1\n")
    lake.table("k text, n int", "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")
    union = "(SELECT 'lake' AS source, * FROM t UNION ALL SELECT 'heap', * FROM heap) u"
    assert db.rows(f"SELECT k, count(*) FROM {union} WHERE k = 'b' GROUP BY k") == []
    query = f"SELECT source, count(*) FROM {union} WHERE n > @ GROUP BY 1 ORDER BY 1"
    assert db.rows(query.replace("@", "1")) == []
    assert db.rows(query.replace("@", "0")) == [("heap", 1), ("lake", 1)]
    assert pushed(db, query.replace("@", "0"))


def test_distinct_values_that_pass_filters(db, lake):
    lake.put("t/a.csv", "k,who,did\n" + "a,1,view\na,1,buy\na,2,view\nb,3,\n" * 50)
    lake.table("k text, who int, did text", "t/", name="t")
    query = """SELECT k, count(DISTINCT who) FILTER (WHERE did = 'buy'), count(DISTINCT who),
        sum(DISTINCT who) FILTER (WHERE did <> 'buy'), count(*) FROM t GROUP BY k"""
    assert sorted(db.rows(query)) == [("a", 1, 2, 3, 150), ("b", 0, 1, None, 50)]
    assert db.explain(query)["Actual Rows"] == 3
    assert db.value("SELECT count(DISTINCT 6 / (who - 1)) FILTER (WHERE who > 1) FROM t") == 2


@pytest.mark.parametrize("memory_limit", ["1MB", "256MB"])
def test_distinct_values_of_several_arguments(db, lake, memory_limit):
    # Only PostgreSQL converts "+7".
    lines = (f"{n % 3},{'+7' if n % 999 == 0 else n % 9001},s{n % 70},{n}\n" for n in range(60000))
    lake.put("t/a.csv", "k,a,s,n\n" + "".join(lines))
    lake.table("k int, a int, s text, n int", "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")
    db.set(memory_limit=memory_limit)
    calls = "count(DISTINCT a), count(DISTINCT s), sum(DISTINCT a) FILTER (WHERE n < 5000), avg(n)"
    for tail in "", "GROUP BY k", "GROUP BY a % 2", "GROUP BY md5(s)", "GROUP BY s", "WHERE n < 0":
        query = f"SELECT {calls} FROM {{}} {tail}"
        assert as_text(db, query.format("t")) == as_text(db, query.format("heap")), query
    assert pushed(db, f"SELECT {calls} FROM t GROUP BY k")
    if memory_limit == "256MB":
        scan = db.explain("SELECT count(DISTINCT k), count(DISTINCT s) FROM t")
        assert scan["Actual Rows"] == 3 + 70


def test_a_scan_groups_by_the_operands_of_what_it_cannot_compute(db, lake):
    lake.put(
        "t/a.csv", "ts,s,n\n" + "".join(f"2024-01-05 10:{n:02},{n % 2},{n}\n" for n in range(60))
    )
    lake.table("ts timestamp, s text, n int", "t/", name="t")
    query = (
        "SELECT to_char(date_trunc('day', ts), 'Mon'), repeat(s, 2), count(*) FROM t GROUP BY 1, 2"
    )
    assert sorted(db.rows(query)) == [("Jan", "00", 30), ("Jan", "11", 30)]
    assert db.explain(query)["Actual Rows"] == 2
    guarded = "CASE WHEN md5(s) > 'f' THEN '' WHEN n > 0 THEN chr(64 + 60 / n % 2) END"
    assert len(db.rows(f"SELECT {guarded}, count(*) FROM t GROUP BY 1")) > 1
    assert not pushed(db, "SELECT to_timestamp(n), count(*) FROM t GROUP BY 1")


@pytest.mark.parametrize("start", [-(2**63), -40, 2**63 - 300])
@pytest.mark.parametrize("direction", [1, -1])
def test_keys_whose_ranges_keep_growing(db, lake, start, direction):
    rng = random.Random(start)
    offsets = [n // 100 for n in range(30000)][::direction]
    lines = [f"{start + n},{rng.choice(['', *range(-3, 9)])},{n * n}\n" for n in offsets]
    for part in range(3):
        lake.put(f"t/p={part}/a.csv", "a,b,c\n" + "".join(lines[part * 10000 :][:10000]))
    lake.table("a bigint, b int, c int, p text", "t/", name="t", partition_by="p")
    db.execute("CREATE TABLE heap AS TABLE t")
    db.set(chunk_size=4096)
    for keys in "a, b", "b, p, a", "c, b", "b > 0, a":
        query = f"SELECT {keys}, count(*) FROM {{}} GROUP BY {keys}"
        assert as_text(db, query.format("t")) == as_text(db, query.format("heap")), query


def test_distinct_values_are_counted_without_a_sort(db, lake):
    lake.put("t/a.csv", "k,n\n" + "a,1\na,1.0\na,2\nb,\n,3\n" * 100)
    lake.table("k text, n numeric", "t/", name="t")
    query = "SELECT k, count(DISTINCT n) + 1 FROM t GROUP BY k"
    assert set(db.rows(query)) == {("a", 3), ("b", 1), (None, 2)}
    assert db.plan(query, "VERBOSE")[0]["Custom Plan Provider"] == "Distinct Aggregates"
    query = "SELECT (SELECT count(DISTINCT k) FROM t WHERE n > i) FROM generate_series(0, 3) i"
    assert db.column(query) == [1, 1, 0, 0]


@pytest.mark.parametrize("memory_limit", ["1MB", "256MB"])
def test_more_groups_than_fit_in_memory(db, lake, memory_limit):
    lake.put("t/a.csv", "k,s\n" + "".join(f"{n % 50000},{n:020}\n" for n in range(150000)))
    lake.table('k int, s text COLLATE "C"', "t/", name="t")
    db.set(memory_limit=memory_limit)
    query = "SELECT k, count(*), max(s) FROM t GROUP BY k"
    assert sorted(db.rows(query)) == [(k, 3, f"{k + 100000:020}") for k in range(50000)]
    subtotals = db.explain(query)["Actual Rows"]
    assert subtotals == 50000 if memory_limit == "256MB" else subtotals > 50000


@pytest.mark.parametrize(
    ("memory_limit", "last", "needs_agg"),
    [("8MB", "7", False), ("8MB", "+7", True), ("1MB", "7", True)],
)
def test_groups_that_outgrow_memory_are_spilled(db, lake, memory_limit, last, needs_agg):
    lines = (f"{n % 60000},{'x' * (n % 30)},{n}\n" for n in range(150000))
    lake.put("t/a.csv", "k,s,n\n" + "".join(lines) + f"{last},xxxxxxx,1\n")
    lake.table("k int, s text, n int", "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")
    db.set(memory_limit=memory_limit)
    query = "SELECT k, s, count(s), sum(n), min(n) FROM {} GROUP BY k, s"
    assert as_text(db, query.format("t")) == as_text(db, query.format("heap"))
    top, agg, _ = db.plan(query.format("t"), "ANALYZE, BUFFERS")
    assert top["Temp Written Blocks"] > 0
    assert agg["Actual Loops"] == needs_agg

    again = f"SELECT (SELECT max(count + i) FROM ({query}) q) FROM generate_series(0, 2) i"
    assert db.column(again.format("t")) == [4, 5, 6]
    assert len(db.rows(query.format("t") + " LIMIT 3")) == 3
    assert db.value("SELECT count(*) FROM pg_ls_tmpdir()") == 0


def test_groups_that_keep_coming_back_do_not_fill_the_disk(db, lake):
    lake.put("t/a.csv", "k\n" + "".join(f"{n}\n" for n in range(30000)) * 30)
    table = lake.table("k int", "t/")
    db.set(memory_limit="2MB")
    db.execute("SET work_mem = '64MB'; SET temp_file_limit = '20MB'")
    query = f"SELECT count(*), min(n) FROM (SELECT count(*) AS n FROM {table} GROUP BY k) q"
    assert db.rows(query) == [(30000, 30)]


@pytest.mark.parametrize("memory_limit", ["2MB", "16MB", "256MB"])
def test_threads_that_share_many_groups_equal_a_heap_table(db, lake, memory_limit):
    rng = random.Random(memory_limit)
    # Half of the rows have one key, so that the threads meet at its shard.
    keys = [rng.choice([0, rng.randrange(30000)]) for _ in range(120000)]
    lines = (f"{k},{'x' * (k % 25)}{k},{k % 3 or ''},{rng.randrange(99)}\n" for k in keys)
    lake.put("t/a.csv", "k,s,m,n\n" + "".join(lines))
    lake.table("k int, s text, m int, n int", "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")
    db.set(memory_limit=memory_limit, threads=6, chunk_size="32kB")
    for by in "k", "s, m", "m, k, s":
        query = f"SELECT {by}, count(*), sum(n), avg(n), min(n) FROM {{}} GROUP BY {by}"
        assert as_text(db, query.format("t")) == as_text(db, query.format("heap"))


def test_groups_come_in_the_order_of_their_first_rows(db, s3, proxy):
    """The second object arrives, and is read, before the first."""
    s3.put("t/a.csv", "k\n3\n1\n\n2\n")
    s3.put("t/b.csv", "k\n2\n4\n1\n3\n")
    table = s3.table("k int", "t/", format="csv")
    proxy.inject(delay(0.2), lambda request: request.path.endswith("a.csv"))
    db.set(threads=1)
    assert db.column(f"SELECT k FROM {table} WHERE k > 0 GROUP BY k") == [3, 1, 2, 4]


@pytest.mark.parametrize("threads", [1, 4])
def test_of_equal_extremes_the_last_is_kept(db, lake, threads):
    lake.put("t/a.csv", "n,x\n" + "1,0\n1.000,0\n" * 3000 + "1.00,-0\n")
    lake.table("n numeric, x float8", "t/", name="t")
    db.set(threads=threads, chunk_size=256)
    query = "SELECT min(n), max(n), min(x), max(x) FROM t"
    assert pushed(db, query)
    assert as_text(db, query) == ["(1.00,1.00,-0,-0)"]


@pytest.mark.parametrize("last", ["1", "1e150", "NaN", "Infinity"])
def test_variances_equal_a_heap_tables(db, lake, last):
    rng = random.Random(1)
    lines = [f"{n % 7},{rng.choice(['', 1e6 + rng.gauss(0, 3)])},{n % 5}" for n in range(20000)]
    lake.put("t/a.csv", "\n".join(["k,x,y", *lines, "7,2,2", "8,,", f"6,{last},1"]))
    lake.table("k int, x float8, y real", "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")
    db.set(threads=3, chunk_size="8kB")
    names = ["avg", "variance", "var_pop", "var_samp", "stddev", "stddev_pop", "stddev_samp"]
    calls = ", ".join(f"{name}({column})" for name in names for column in "xy")
    for query in f"SELECT {calls} FROM @", f"SELECT {calls} FROM @ GROUP BY k ORDER BY k":
        expected = db.rows(query.replace("@", "heap"))
        query = query.replace("@", "t")
        assert db.rows(query) == [pytest.approx(row, rel=1e-8, nan_ok=True) for row in expected]
        assert pushed(db, query)


@pytest.mark.usefixtures("collation")
def test_groups_follow_the_collation(db, lake):
    lake.put("t/a.csv", "s\nb\nA\na\nB\nc\n")
    db.execute("""CREATE COLLATION anycase
                  (provider = icu, locale = 'und-u-ks-level2', deterministic = false)""")
    lake.table("s text COLLATE anycase", "t/", name="t")
    query = "SELECT s, count(*) FROM t GROUP BY s"
    assert pushed(db, query)
    assert sorted((s.lower(), n) for s, n in db.rows(query)) == [("a", 2), ("b", 2), ("c", 1)]
    assert not pushed(db, "SELECT min(s) FROM t")


@pytest.mark.parametrize(
    ("column", "value", "function"),
    [("float8", "1e308", "sum"), ("real", "3e38", "sum"), ("float8", "1e200", "avg")],
)
def test_float_overflow_is_postgresqls_error(db, lake, column, value, function):
    lake.put("t/a.csv", f"x\n1\n{value}\n{value}\n")
    table = lake.table(f"x {column}", "t/")
    assert db.error(f"SELECT {function}(x) FROM {table}").message == "value out of range: overflow"


def test_a_bad_value_is_reported_with_its_line(db, lake):
    lake.put("t/a.csv", "k,n\na,1\nb,two\n")
    error = db.error(f"SELECT k, sum(n) FROM {lake.table('k text, n int', 't/')} GROUP BY k")
    assert '"two"' in error.message
    assert "line 3 " in error.detail


def test_expressions_of_numbers_are_grouped_by_their_columns_once_analyzed(db, lake):
    lake.put("t/a.csv", "k,n\n" + "97,1\n65,2\n98,3\n" * 2000)
    lake.table("k int, n int", "t/", name="t")
    query = "SELECT upper(initcap(chr(k))), sum(n) FROM t GROUP BY initcap(chr(k)) ORDER BY 1"
    assert not pushed(db, query)
    db.execute("ANALYZE t")
    assert pushed(db, query)
    assert db.rows(query) == [("A", 6000), ("B", 6000)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(DISTINCT {}) FROM t",
        "SELECT count(*) FROM (SELECT DISTINCT {} FROM t) q",
        "SELECT count(*) FROM (SELECT count(*) FROM t GROUP BY {}) q",
    ],
)
def test_a_volatile_sub_select_runs_for_every_row(db, lake, query):
    lake.put("t/a.csv", "n\n" + "0\n" * 1000)
    lake.table("n int", "t/", name="t")
    db.execute("CREATE SEQUENCE s; ANALYZE t")
    assert db.value(query.format("(SELECT n + nextval('s'))")) == 1000


def skips_the_agg(db, query):
    plan = "\n".join(db.column(f"EXPLAIN (ANALYZE) {query}"))
    return re.search(r"Finished Groups.*\n(.*\n)*? *-> .*HashAggregate.*never executed", plan)


def sales_and_heap(db, lake, last_row=""):
    rng = random.Random(1)
    lake.put(
        "t/a.csv",
        "k,day,name,price,amount,big,x\n"
        + "".join(
            f"{rng.randrange(40)},2024-01-{rng.randint(1, 3):02},{rng.choice(['a', 'b' * 20, ''])},"
            f"{rng.choice(['', '0.01', '-2.50', '9999999999.99'])},"
            f"{rng.choice(['', '1', '-0.125', '999999999999999999', '0.000000000000000001'])},"
            f"{rng.choice(['', '-3', '999999999999999999'])},{rng.choice(['', '-0', '1.5'])}\n"
            for _ in range(600)
        )
        + last_row,
    )
    columns = "k int, day date, name text, price numeric(12,2), amount numeric, big int8, x float8"
    lake.table(columns, "t/", name="t")
    db.execute("CREATE TABLE heap AS TABLE t")


@pytest.mark.parametrize("last_row", ["", "7,2 Jan 2024,a,1,1e40,1,NaN\n"])
@pytest.mark.parametrize("keys", ["k", "name, day", "price, k, day, name", "k % 7"])
def test_groups_that_the_workers_finish_are_not_hashed_again(db, lake, keys, last_row):
    sales_and_heap(db, lake, last_row)
    results = [f"{f}({c})" for f in ("sum", "avg") for c in ("k", "price", "amount", "big", "x")]
    query = (
        f"SELECT {keys}, count(*) + 1, count(x), max(day), {', '.join(results)}"
        f" FROM {{}} GROUP BY {keys} HAVING min(k) <> 3"
    )
    assert as_text(db, query.format("t")) == as_text(db, query.format("heap"))
    assert bool(skips_the_agg(db, query.format("t"))) == (last_row == "")


@pytest.mark.parametrize("key", ["amount", "x", "k, amount"])
def test_keys_that_can_be_equal_without_being_identical_are_hashed(db, lake, key):
    lake.put("t/a.csv", "k,amount,x\n1,1.0,0\n1,1.00,-0\n")
    lake.table("k int, amount numeric, x float8", "t/", name="t")
    assert db.column(f"SELECT count(*) FROM t GROUP BY {key}") == [2]


@pytest.mark.parametrize(
    "inner",
    [
        "SELECT k, sum(big) s FROM {} WHERE k < n GROUP BY k",
        "SELECT k, sum(amount) s FROM {} WHERE k < n GROUP BY k",
        "SELECT k, sum(big) + n s FROM {} GROUP BY k HAVING count(*) > n",
        "SELECT k, sum(amount) + n s FROM {} GROUP BY k HAVING count(*) > n",
        "SELECT DISTINCT k, big s FROM {} WHERE k < n",
    ],
)
def test_finished_groups_follow_their_parameters(db, lake, inner):
    sales_and_heap(db, lake, "7,2024-01-02,a,1,1e40,1,1\n")
    query = (
        f"SELECT (SELECT sum(k + s) FROM ({inner}) g) FROM unnest('{{{{3,15,0,7,15}}}}'::int[]) n"
    )
    assert db.column(query.format("t")) == db.column(query.format("heap"))


def test_finished_groups_and_keys_leave_their_memory_to_the_rest_of_the_query(db, lake):
    lake.put("t/a.csv", "k,name\n" + "".join(f"{n % 10000},{n:020}\n" for n in range(40000)))
    lake.table("k int, name text", "t/", name="t")
    db.set(memory_limit="8MB")
    branches = ["SELECT count(*) FROM t GROUP BY k"] * 12
    live_scans = "SELECT -count(*) FROM dynframe.progress WHERE pid = pg_backend_pid()"
    assert db.column(" UNION ALL ".join([*branches[:2], live_scans]))[-1] == 0

    joins = [
        "SELECT count(*) FROM t WHERE name IN (SELECT name FROM t)",
        "SELECT count(*) FROM t WHERE name NOT IN (SELECT name FROM t) GROUP BY k",
        "SELECT max(b.k) FROM t a JOIN t b USING (name)",
    ]
    plan = db.plan(" UNION ALL ".join(branches + joins * 4))
    assert [node["Key Set"] for node in plan if "Key Set" in node] == ["exact"] * 12


def test_finished_groups_and_keys_are_found_again_once_freed(db, lake):
    lake.put("t/a.csv", "k\n1\n1\n2\n")
    lake.table("k int", "t/", name="t")
    # Each step of the recursion scans the groups again, and nothing foretells that.
    groups = "SELECT k FROM t WHERE k IN (SELECT k FROM t) GROUP BY k"
    step = f"{groups} INTERSECT SELECT n + 1 FROM r"
    query = f"WITH RECURSIVE r (n) AS (SELECT 0 UNION ALL ({step})) TABLE r"
    assert db.column(query) == [0, 1, 2]
    assert skips_the_agg(db, query)
