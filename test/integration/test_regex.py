"""Regular expressions that the workers match give PostgreSQL's answers."""

import csv
import io
import random

import pytest

ALPHABET = "aabbAB01 _-\néÉß٣日本😀\U00020000"
ATOMS = [*"abAB01 é日😀.", r"\d", r"\w", r"\W", r"\s", "[ab]", "[^a]", "[a-é]", "[日-本]", r"\n"]
ATOMS += ["[[:alpha:]]", "[[:upper:]]", "[^[:alnum:]]"]
CONSTRAINTS = ["^", "$", r"\y", r"\Y", r"\m", r"\M", r"\A", r"\Z", "(?=a)", "(?<!b)", "(?!ab)"]
REPEATS = ["", "", "", "*", "+", "?", "{2}", "{1,3}", "*?"]


def random_pattern(rng, depth=2):
    def piece():
        dice = rng.random()
        if dice < 0.15:
            return rng.choice(CONSTRAINTS)
        if dice < 0.35 and depth > 0:
            branches = "|".join(random_pattern(rng, depth - 1) for _ in range(rng.randint(1, 3)))
            return f"({branches}){rng.choice(REPEATS)}"
        return rng.choice(ATOMS) + rng.choice(REPEATS)

    return "".join(piece() for _ in range(rng.randint(0, 4)))


def put_texts(db, lake, texts):
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("n", "s"), *enumerate(texts)])
    lake.put("t/a.csv", file.getvalue() + "-1,\n")
    lake.table("n int, s text", "t/", name="t", header="true")
    db.execute("CREATE TABLE heap AS TABLE t")


def check(db, query):
    """Whether it is pushed."""
    assert db.rows(query.format("t")) == db.rows(query.format("heap")), query
    return "Pushed Filter" in db.explain(query.format("t"))


@pytest.mark.parametrize("seed", range(4))
def test_random_patterns(db, lake, collation, seed):
    rng = random.Random(seed)
    alphabets = [ALPHABET, ALPHABET[:12], "ab"]
    lengths = [0, 1, 2, 3, 7, 8, 9, 16, 40]
    texts = ["".join(rng.choices(rng.choice(alphabets), k=rng.choice(lengths))) for _ in range(200)]
    put_texts(db, lake, texts)
    pushed = 0
    for _ in range(150):
        options = rng.choice(["", "", "", "(?n)", "(?i)", "(?p)", "***="])
        pattern = (options + random_pattern(rng)).replace("{", "{{").replace("}", "}}")
        test = rng.choice(["s ~ @", "s ~* @", "s !~ @", "s !~* @", "NOT regexp_like(s, @)"])
        literal = f"'{pattern}' COLLATE " + rng.choice(['"C"', collation])
        pushed += check(db, f"SELECT n FROM {{}} WHERE {test.replace('@', literal)} ORDER BY n")
    assert pushed > 110


def test_similar_to_and_a_match_as_a_key(db, lake):
    put_texts(db, lake, ["ab", "abb", "b", ""])
    assert check(db, "SELECT n FROM {} WHERE s SIMILAR TO '(a|c)b+' ORDER BY n")
    query = "SELECT s ~ '^a', count(*) FILTER (WHERE s ~ 'bb') FROM t GROUP BY 1 ORDER BY 1"
    assert db.rows(query) == [(False, 0), (True, 1), (None, 0)]
    assert db.explain(query)["Actual Rows"] == 3


@pytest.mark.parametrize("pattern", [r"(a|b)\1", "a(?=bb)", "a.{{20}}$"])
def test_what_no_small_automaton_matches_is_left_to_postgresql(db, lake, pattern):
    put_texts(db, lake, ["ab", "abb", "a" * 21, "b" * 21])
    assert not check(db, f"SELECT n FROM {{}} WHERE s ~ '{pattern}' ORDER BY n")


def test_an_invalid_pattern_fails_only_for_a_row(db, lake):
    put_texts(db, lake, ["a"])
    query = "SELECT count(*) FILTER (WHERE s ~ '(') FROM t WHERE n > "
    assert db.value(query + "5") == 0
    assert "parentheses () not balanced" in db.error(query + "-5").message


@pytest.mark.parametrize("tail", ["GROUP BY 1", "ORDER BY 1 LIMIT 1"])
def test_a_planned_pattern_that_runs_out_of_stack_is_an_error(db, lake, tail):
    put_texts(db, lake, ["a"])
    db.execute(f"PREPARE p AS SELECT s ~ '{'(' * 2000}a{')' * 2000}' FROM t {tail}")
    assert (True,) in db.rows("EXECUTE p")
    db.execute("SET max_stack_depth = '100kB'")
    assert "too complex" in db.error("EXECUTE p").message


def test_rows_that_share_a_long_text_are_left_to_postgresql(db, lake):
    put_texts(db, lake, ["a"] * 200)
    test = f"(CASE WHEN n >= 0 THEN '{'b' * 1_000_000}' END) ~ '^b'"
    query = f"SELECT count(*) FROM t WHERE {test}"
    assert db.value(query) == 200
    assert 100 < db.explain(query)["Actual Rows"] < 200
