"""Aggregates that the workers finish whole give what a heap table gives."""

import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.twins import as_text, make_twins

SHAPES = {
    "even": lambda rng: rng.uniform(-1000, 1000),
    "few": lambda rng: rng.choice([0, 0, 0, 0, 1, 7]),
    "spread": lambda rng: rng.choice([-1, 1]) * 1.5 ** rng.randint(-60, 50),
    "outlier": lambda rng: 1e9 if rng.random() < 0.001 else rng.random(),
}
FRACTIONS = ["0", "0.5", "0.5", "0.95", "0.333", "1", "ARRAY[0.25, 0.75]", "'{{1},{0}}'::float8[]"]


def check(db, query):
    """Whether the workers' groups were enough."""
    assert as_text(db, query.replace("@", "t")) == as_text(db, query.replace("@", "heap")), query
    top, *below = db.plan(query.replace("@", "t"), "ANALYZE")
    return top.get("Custom Plan Provider") == "Finished Groups" and below[0]["Actual Loops"] == 0


@pytest.mark.parametrize("shape", SHAPES)
def test_random_percentiles(db, lake, shape):
    rng = random.Random(shape)
    lines = []
    for _ in range(20000):
        value, key = SHAPES[shape](rng), int(rng.paretovariate(0.7)) % 300
        cells = f"{value},{round(value)},{value:.2f}" if rng.random() < 0.9 else ",,"
        lines.append(f"{key},{cells}")
    make_twins(db, lake, "k int, f float8, n bigint, d numeric(12,2)", lines)
    for _ in range(15):
        db.set(threads=rng.choice([1, 3]), chunk_size=rng.choice([4096, 262144]))
        calls = [
            f"percentile_{rng.choice(['cont', 'disc'])}({rng.choice(FRACTIONS)})"
            f" WITHIN GROUP (ORDER BY {rng.choice(['f', 'n', 'd', '-n'])})"
            + rng.choice(["", "", " FILTER (WHERE n > 0)"])
            for _ in range(3)
        ]
        shown = ", ".join(calls)
        tail = rng.choice(["", "GROUP BY k", "GROUP BY k % 2 HAVING min(n) < 1", "WHERE k < 0"])
        assert check(db, f"SELECT {shown}, count(*), avg(d) FROM @ {tail}")


@pytest.mark.parametrize(
    ("type_", "values"),
    [
        ("float8", ["-0", "-0", "-0", "-1e308", "1e308", "5e-300"]),
        ("float8", ["NaN", "Infinity", "-Infinity", "1", "2"]),
        ("bigint", ["-9223372036854775808", "9223372036854775807", "0", "1"]),
        ("date", ["2024-01-05", "1969-12-31", "infinity"]),
        ("timestamptz", ["2024-01-05 10:00+02", "1969-12-31"]),
        ("text", ["b", "a"]),
    ],
)
def test_percentiles_of_extremes(db, lake, type_, values):
    make_twins(db, lake, f"v {type_}", values)
    for function in ["disc", "cont"] if type_ in ("float8", "bigint") else ["disc"]:
        for order in "v", "v DESC":
            fractions = "ARRAY[0, 0.1, 0.4, 0.5, 0.9, 1]"
            check(
                db,
                f"SELECT percentile_{function}({fractions}) WITHIN GROUP (ORDER BY {order}) FROM @",
            )


MEDIAN = "percentile_cont(0.5) WITHIN GROUP (ORDER BY v)"


def test_values_that_outgrow_memory_are_read_again(db, lake):
    make_twins(db, lake, "v int", [str(n * 7 % 200001) for n in range(200001)])
    assert check(db, f"SELECT {MEDIAN} FROM @")
    db.set(memory_limit="1MB")
    assert not check(db, f"SELECT {MEDIAN} FROM @")


def test_a_bad_row_is_rejected_once(db, lake):
    lake.put("t/a.csv", "v\n1\nx\n4\n")
    table = lake.table("v int", "t/", on_error="ignore")
    assert db.value(f"SELECT {MEDIAN} FROM {table}") == 2.5
    assert db.value("SELECT count(*) FROM dynframe.rejected_rows()") == 1


def test_a_percentile_is_computed_again_for_new_parameters(db, lake):
    make_twins(db, lake, "v int, w int", ["1,1", "2,2", "4,3"])
    check(db, f"SELECT (SELECT {MEDIAN} FROM @ WHERE w > i) FROM generate_series(0, 4) i")
    error = db.error("SELECT percentile_cont(2) WITHIN GROUP (ORDER BY v) FROM t")
    assert "not between 0 and 1" in error.message


@pytest.mark.parametrize("type_", ["timestamp", "timestamptz"])
def test_differences_of_timestamps(db, lake, type_):
    rng = random.Random(type_)

    def moment():
        return f"2024-03-{rng.randint(25, 31)} {rng.randrange(24):02}:30:0{rng.random() * 9:.6f}"

    lines = [f"{n % 7},{moment()},{moment() if n % 7 else ''}" for n in range(500)]
    make_twins(db, lake, f"k int, a {type_}, b {type_}", lines)
    calls = ", ".join(f"{name}(a - b)" for name in ("sum", "avg", "min", "max"))
    assert check(db, f"SELECT k, {calls} FROM @ GROUP BY k")
    assert check(db, f"SELECT {calls} FROM @")


def test_a_subquery_is_planned_and_run_once(db, lake):
    make_twins(db, lake, "v int, d numeric", ["1,1", "2,NaN", "4,3"])
    db.execute("CREATE SEQUENCE numbers")
    check(db, f"SELECT {MEDIAN} FROM @ WHERE v IN (SELECT v FROM heap FOR SHARE)")
    query = f"SELECT {MEDIAN}, max(d)::text FROM t WHERE v NOT IN (SELECT nextval('numbers')::int)"
    assert db.rows(query) == [(3, "NaN")]
    assert db.value("SELECT currval('numbers')") == 1


@pytest.mark.parametrize("spread", [1, 10**14])
@pytest.mark.parametrize(("memory_limit", "fits"), [("256MB", True), ("4MB", True), ("1MB", False)])
def test_distinct_numbers_are_counted_in_lists(db, lake, spread, memory_limit, fits):
    rng = random.Random(spread)
    numbers = [rng.randrange(-45000, 45000) * spread for _ in range(140000)]
    make_twins(db, lake, "k int, v bigint", [f"{int(rng.paretovariate(2))},{n}" for n in numbers])
    db.set(memory_limit=memory_limit, threads=1, chunk_size=16384)
    assert check(db, "SELECT count(DISTINCT v) FROM @") == fits
    check(db, "SELECT k, count(DISTINCT v) FILTER (WHERE v > 0), count(*) FROM @ GROUP BY k")


@pytest.mark.parametrize(
    ("type_", "values", "fits"),
    [
        ("bigint", ["-9223372036854775808", "9223372036854775807", "0", "0", "1"], True),
        ("float8", ["-0", "0", "1.5", "-1.5"], True),
        ("float8", ["NaN", "-NaN", "1"], False),
        ("numeric(4,2)", ["1", "1.00", "1.004", "2"], True),
    ],
)
def test_equal_values_count_once(db, lake, type_, values, fits):
    make_twins(db, lake, f"k int, v {type_}", ["0,", *(f"1,{value}" for value in values)])
    assert check(db, "SELECT k, count(DISTINCT v) FROM @ GROUP BY k HAVING k < 5") == fits
    assert check(db, "SELECT count(DISTINCT v), min(v) FROM @ WHERE k > 5")


def test_only_the_entries_of_a_dictionary_that_rows_use_are_counted(db, lake):
    file = io.BytesIO()
    pq.write_table(pa.table({"v": [n % 7 or None for n in range(5000)]}), file)
    lake.put("t/a.parquet", file.getvalue())
    table = lake.table("v bigint", "t/")
    assert db.value(f"SELECT count(DISTINCT v) FROM {table} WHERE v IS DISTINCT FROM 3") == 5
