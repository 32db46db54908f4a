"""Subtotals that pass through joins or a DISTINCT give what heap tables would."""

import random

import pytest

from support.twins import as_text, random_condition, random_twins, randomize_settings

# Columns of the twins, in whose values equal means identical.
KEYS = ["c0", "c1", "c2", "c3", "c4", "c8", "c9", "c11", "c13", "c14"]
AGGREGATES = [
    *["count(*)", "count(*)", "count(f.c5)", "sum(f.c1)", "avg(f.c2)", "sum(f.c3)", "avg(f.c4)"],
    *["sum(f.c5)", "min(f.c8)", "max(f.c12)", "bool_or(f.c0)", "max(f.c7) + 0", "sum(f.id)"],
    *["sum(f.c4 * (1 - f.c4))", "count(*) FILTER (WHERE f.c1 > 0)", "sum(coalesce(f.c2, 1))"],
]
PLANNER_SETTINGS = ["hashjoin", "mergejoin", "nestloop", "hashagg", "material", "memoize"]


def is_pushed(db, query):
    nodes = db.plan(query, "VERBOSE")
    return any("Pushed Group Key" in node or "Pushed Aggregates" in node for node in nodes)


def random_join_clause(rng, columns, left, right):
    column = rng.choice(columns)
    same = f"{left}.{column.name} = {right}.{column.name}"
    return rng.choice(
        [
            *[same] * 6,
            f"{same} AND {left}.c1 <> {right}.c2",
            f"{same} AND {left}.c0",
            f"{left}.c1 = {right}.id",
            f"{left}.c2 < {right}.c1",
            # These tell apart values that are equal.
            f"{left}.c5::text = {right}.c5::text",
            f"{left}.c7::text = {right}.c7::text",
        ]
    )


def random_query(rng, columns):
    """Of the facts {f}, and the dimensions {a} and {b}."""
    columns = [column for column in columns if column.name not in ("id", "part")]
    tables, source = ["f"], "{f} f"
    for name in ["a", "b"][: rng.randint(1, 2)]:
        kind = rng.choice([*["JOIN"] * 8, *["LEFT JOIN"] * 5, "RIGHT JOIN"])
        clause = random_join_clause(rng, columns, rng.choice(["f", *tables]), name)
        source += f" {kind} {{{name}}} {name} ON {clause}"
        tables.append(name)

    exists = f"EXISTS (SELECT FROM {{b}} s WHERE {random_join_clause(rng, columns, 'f', 's')})"
    where = rng.choice(
        [
            *["true"] * 4,
            *[exists, f"NOT {exists}", "f.c1 > 0", "a.id < 3", "a.c1 IS NULL OR f.c0"],
            *["now() IS NOT NULL", "f.c2 NOT IN (SELECT id FROM {a})"],
            random_condition(rng, columns, "a.").replace("{", "{{").replace("}", "}}"),
        ]
    )
    choices = [f"{table}.{key}" for table in [*tables, "a"] for key in KEYS]
    choices += ["lower(f.c11)", "date_trunc('month', f.c9)", "coalesce(a.c1, f.c1)", "f.c1 % 2"]
    keys = rng.sample(choices, rng.choice([0, 1, 1, 2, 3]))
    shown = keys + rng.sample(AGGREGATES, rng.randint(0 if keys else 1, 3))
    query = f"SELECT {', '.join(shown)} FROM {source} WHERE {where}"
    if keys:
        query += f" GROUP BY {', '.join(keys)}"
    return query + rng.choice(["", "", " HAVING min(f.c1) < 2", " ORDER BY 1"])


@pytest.mark.parametrize("seed", range(8))
def test_random_joins_equal_those_of_heap_tables(db, lake, seed):
    rng = random.Random(seed)
    facts = random_twins(db, lake, rng, "f", sizes=(0, 1, 400))
    a, b = (random_twins(db, lake, rng, name, sizes=(0, 1, 8)) for name in "ab")
    db.execute("SET jit = off; ANALYZE f_heap, a_heap")
    if seed % 2:
        db.execute("ANALYZE f, a, b, b_heap")
    pushed = 0
    for _ in range(50):
        query = random_query(rng, facts.columns)
        expected = as_text(db, query.format(f=facts.heap, a=a.heap, b=b.heap))
        query = query.format(f="f", a=rng.choice([a.name, a.heap]), b=rng.choice([b.name, b.heap]))
        randomize_settings(db, rng)
        with db.connection.transaction():
            for setting in rng.sample(PLANNER_SETTINGS, rng.randint(0, 2)):
                db.execute(f"SET LOCAL enable_{setting} = off")
            assert as_text(db, query) == expected, query
            pushed += is_pushed(db, query)
    assert pushed > 15


def random_distinct_query(rng):
    argument = rng.choice(["f.c1", "f.c2", "f.c3", "f.c4", "f.c5", "f.c7", "f.c11", "f.c1 % 3"])
    shown = [f"count(DISTINCT {argument})", *rng.sample(AGGREGATES, rng.randint(1, 4))]
    shown += rng.sample(
        [
            *[f"count({argument})", "avg(f.c5)", "avg(f.c3)", "avg(f.c1) FILTER (WHERE f.c0)"],
            *['min(f.c13 COLLATE "C")', 'max(f.c15 COLLATE "C")', "sum(f.c2), avg(f.c2)"],
            # Sums of these are exact, in any order.
            *["avg(f.c1::float8)", "avg(f.c6) FILTER (WHERE f.c6 IN (0, 1.5))"],
            *["sum(f.c6) FILTER (WHERE f.c6 IN (0, 1.5))", "avg(f.c7) FILTER (WHERE f.c7 = 0)"],
            *[f"sum(DISTINCT {argument})"] * (argument in ("f.c1", "f.c3", "f.c4")),
        ],
        2,
    )
    keys = rng.sample(KEYS, rng.choice([0, 1, 1, 2]))
    where = rng.choice(["true", "true", "f.c1 > 0", "f.id < 0"])
    query = f"SELECT {', '.join(keys + rng.sample(shown, len(shown)))} FROM {{}} f WHERE {where}"
    if keys:
        query += f" GROUP BY {', '.join(keys)}"
    return query + rng.choice(["", "", " HAVING count(*) > 2", f" ORDER BY {shown[0]}"])


@pytest.mark.parametrize("seed", range(4))
def test_random_distinct_aggregates_beside_plain_ones(db, lake, seed):
    rng = random.Random(seed)
    facts = random_twins(db, lake, rng, "f")
    pushed = 0
    for _ in range(50):
        query = random_distinct_query(rng)
        randomize_settings(db, rng)
        assert as_text(db, query.format("f")) == as_text(db, query.format(facts.heap)), query
        pushed += is_pushed(db, query.format("f"))
    assert pushed > 25


@pytest.fixture
def trips(db, lake):
    """No zone has the trips that are not fit for arithmetic."""
    rows = "1,10,2\n2,20,5\n3,30,5\n9,2147483647,0\n,1,1\n" * 100
    lake.put("trips/a.csv", "zone,fare,riders\n" + rows)
    lake.table("zone int, fare int, riders int", "trips/", name="trips")
    db.execute("""CREATE TABLE heap AS SELECT * FROM trips;
                  CREATE TABLE zones (id int, borough text);
                  INSERT INTO zones VALUES (1, 'a'), (2, 'a'), (2, 'b'), (3, 'b'), (4, 'c');
                  ANALYZE heap, zones""")


def test_the_scan_returns_subtotals_of_the_keys_that_match(db, trips):
    query = "SELECT borough, count(*), sum(fare) FROM trips JOIN zones ON id = zone GROUP BY 1"
    assert sorted(db.rows(query)) == [("a", 200, 3000), ("b", 200, 5000)]
    scan = db.connect().explain(query)
    assert (scan["Pushed Group Key"], scan["Actual Rows"]) == (["zone"], 3)
    assert scan["Plans"][0]["Rows Removed by Key Filter"] == 200


def test_a_semi_join_in_the_scan_adds_no_key(db, trips):
    query = """SELECT borough, sum(riders) FROM trips LEFT JOIN zones ON id = zone
               WHERE fare IN (SELECT id * 10 FROM zones) GROUP BY 1"""
    assert sorted(db.rows(query)) == [("a", 700), ("b", 1000)]
    assert db.explain(query)["Pushed Group Key"] == ["zone"]


def test_a_rescan_follows_its_parameters(db, trips):
    query = """SELECT (SELECT sum(fare) FROM trips JOIN zones ON id = zone
                       WHERE id > n AND riders > n) FROM generate_series(0, 3) n"""
    assert db.column(query) == [8000, 7000, 3000, None]
    assert is_pushed(db, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(fare / riders) FROM {} JOIN zones ON id = zone + 0",
        "SELECT sum(fare + 1) FROM {} JOIN zones ON id = zone + 0",
        "SELECT sum(fare::smallint) FROM {} JOIN zones ON id = zone + 0",
        "SELECT count(*) FILTER (WHERE fare / riders > 4) FROM {} JOIN zones ON id = zone + 0",
        "SELECT fare / riders, count(*) FROM {} JOIN zones ON id = zone + 0 GROUP BY 1",
        "SELECT max(sqrt(riders - 1)) FROM {} JOIN zones ON id = zone + 0",
    ],
)
def test_a_row_that_the_join_drops_raises_no_error(db, trips, query):
    for _ in range(2):
        assert as_text(db, query.format("trips")) == as_text(db, query.format("heap"))
        db.execute("ANALYZE trips")


def test_functions_that_cannot_fail_are_computed_below_a_join(db, lake, trips):
    rows = "1,-2.5, a-b ,2024-01-05 10:30\n2,1.5,c,1999-12-31\n9,NaN,,infinity\n" * 100
    lake.put("t/a.csv", "zone,x,s,at\n" + rows)
    lake.table("zone int, x float8, s text, at timestamp", "t/", name="t")
    db.execute("CREATE TABLE t_heap AS TABLE t")
    for argument in [
        *["-x", "abs(x)", "floor(x)", "ceil(x)", "round(x)", "trunc(x)", "date_part('hour', at)"],
        *["length(btrim(s))", "length(split_part(s, '-', 2))", "char_length(substr(s, 2, 2))"],
    ]:
        query = f"SELECT borough, sum({argument}) FROM {{}} JOIN zones ON id = zone GROUP BY 1"
        assert as_text(db, query.format("t")) == as_text(db, query.format("t_heap"))
        assert is_pushed(db, query.format("t")), argument


@pytest.mark.parametrize("method", ["hashjoin", "mergejoin", "nestloop"])
@pytest.mark.parametrize(
    "query",
    [
        # A subtotal of zone 2 is combined twice.
        """SELECT avg(fare), avg(fare::int8), var_pop(fare::float8)::real
           FROM {} JOIN zones ON id = zone""",
        "SELECT n, name, sum(fare) FROM {} JOIN names ON n = zone GROUP BY n",
        "SELECT name, sum(fare) FROM {}, zones, names WHERE zone = id AND id = n GROUP BY 1",
        "SELECT zone, sum(fare) FROM {} JOIN zones ON id = zone WHERE id = 2 GROUP BY 1",
        "SELECT sum(fare) FROM {} LEFT JOIN names ON n = riders JOIN zones ON id = zone",
        "SELECT b.zone, sum(a.fare) FROM {0} a JOIN {0} b USING (riders) GROUP BY 1",
        "SELECT count(*) FROM {} JOIN zones ON id = zone WHERE now() IS NULL",
        """SELECT rank() OVER (ORDER BY sum(fare)) FROM {} JOIN zones ON id = zone
           GROUP BY borough, riders HAVING count(*) > riders""",
    ],
)
def test_subtotals_pass_through_each_kind_of_join(db, trips, query, method):
    db.execute("""CREATE TABLE names (n int PRIMARY KEY, name text);
                  INSERT INTO names VALUES (1, 'x'), (2, 'x'), (3, 'y'); SET jit = off""")
    for other in {"hashjoin", "mergejoin", "nestloop"} - {method}:
        db.execute(f"SET enable_{other} = off")
    assert as_text(db, query.format("trips")) == as_text(db, query.format("heap"))
    assert is_pushed(db, query.format("trips"))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT borough, count(*) FROM zones LEFT JOIN {} ON id = zone GROUP BY 1",
        "SELECT borough, count(*) FROM zones FULL JOIN {} ON id = zone GROUP BY 1",
        "SELECT count(*) FROM zones WHERE id + 0 IN (SELECT zone FROM {})",
        "SELECT count(*) FROM zones WHERE NOT EXISTS (SELECT FROM {} WHERE zone = id)",
        "SELECT borough, count(*) FROM zones, {} WHERE fare < 0 GROUP BY 1",
        "SELECT sum(fare), sum(id) FROM {} JOIN zones ON id = zone",
        "SELECT count(*) FROM {} JOIN zones ON id = zone AND random() < id + fare",
        "SELECT count(*) FROM {} JOIN zones ON id = zone AND (SELECT random() < id + zone)",
        "SELECT count(*) FROM {} t JOIN zones ON t::text > borough",
        "SELECT count(*), max(borough) FROM {} JOIN zones ON id = zone",
        "SELECT borough, count(*) FROM {} JOIN zones ON id = zone GROUP BY ROLLUP (1)",
        "SELECT count(*) FROM {} JOIN zones ON id = zone WHERE md5(fare::text) > 'a'",
        "SELECT n, count(*) FROM {}, generate_series(1, riders) n GROUP BY 1",
        "SELECT count(n) FROM {} LEFT JOIN (SELECT id, 1 n FROM zones) z ON id = zone",
    ],
)
def test_what_needs_single_rows_is_left_to_postgresql(db, trips, query):
    assert as_text(db, query.format("trips")) == as_text(db, query.format("heap"))
    assert not is_pushed(db, query.format("trips"))


def test_a_key_known_to_be_unique_is_not_grouped_by(db, lake, trips):
    lake.put("orders/a.csv", "n\n" + "".join(f"{n}\n" for n in range(1000)))
    lake.table("n int", "orders/", name="orders")
    db.execute("ANALYZE orders")
    assert not is_pushed(db, "SELECT id, count(*) FROM orders LEFT JOIN zones ON id = n GROUP BY 1")
