"""Values convert as their type's input function would, whatever the session's settings."""

import calendar
import csv
import io
import json
import random
import struct

import pytest

from support.mangle import mangle

REFUSED = "refused"

# What an expression over the text $1 gives, as text.
REFERENCE = f"""
CREATE OR REPLACE FUNCTION reference(value text, expression text) RETURNS text AS $$
DECLARE result text;
BEGIN
  EXECUTE 'SELECT (' || replace(expression, '$1', quote_literal(value)) || ')::text' INTO result;
  RETURN result;
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR syntax_error THEN
  RETURN '{REFUSED}';
END $$ LANGUAGE plpgsql
"""


def csv_table(lake, column_type, texts, **options):
    data = io.StringIO()
    csv.writer(data, quoting=csv.QUOTE_ALL).writerows([("n", "v"), *enumerate(texts)])
    lake.put("a.csv", data.getvalue())
    return lake.table(f"n int, v {column_type}", "a.csv", **options)


def json_table(lake, column_type, documents, **options):
    lake.put("a.json", "".join(f'{{"n": {n}, "v": {v}}}\n' for n, v in enumerate(documents)))
    return lake.table(f"n int, v {column_type}", "a.json", **options)


def read(lake, column_type, texts, make_table=csv_table, **options):
    """Each text's value as text, or REFUSED."""
    table = make_table(lake, column_type, texts, on_error="ignore", **options)
    values = dict(lake.db.rows(f"SELECT n, v::text FROM {table}"))
    return {text: values.get(n, REFUSED) for n, text in enumerate(texts)}


def check(lake, column_type, expected, make_table=csv_table, **options):
    lake.db.execute("SET TimeZone = 'UTC'")
    assert read(lake, column_type, list(expected), make_table, **options) == expected


def reference(db, texts, expression):
    db.execute(REFERENCE)
    query = "SELECT t, reference(t, %s) FROM unnest(%s::text[]) t"
    return dict(db.rows(query, (expression, list(texts))))


def check_against_input(lake, column_type, texts):
    lake.db.execute("SET TimeZone = 'UTC'")
    check(lake, column_type, reference(lake.db, texts, f"$1::{column_type}"))


def error(lake, column_type, text, **options):
    return lake.db.error(f"SELECT v FROM {csv_table(lake, column_type, [text], **options)}")


def digits(rng, most):
    return "".join(
        rng.choices(rng.choice(["0123456789", "09", "05", "49"]), k=rng.randint(0, most))
    )


def random_number(rng):
    most = rng.choice([3, 5, 10, 21])
    text = rng.choice(["", "", "-", "+"]) + digits(rng, most)
    if rng.random() < 0.5:
        text += "." + digits(rng, most)
    if rng.random() < 0.2:
        text += rng.choice(["e", "E-", "e+"]) + str(rng.randint(0, rng.choice([5, 50, 330])))
    return rng.choice(["{}"] * 12 + [" {}\t", "{}x", "{} 1"]).format(text or " ")


@pytest.mark.parametrize(
    "column_type",
    [
        "int2",
        "int4",
        "int8",
        "float4",
        "float8",
        "numeric",
        "numeric(5,2)",
        "numeric(18)",
        "numeric(18,18)",
        "numeric(38,10)",
        "numeric(2,5)",
        "numeric(40,20)",
        "numeric(6,-2)",
    ],
)
def test_numbers(lake, column_type):
    rng = random.Random(column_type)
    texts = [random_number(rng) for _ in range(2500)]
    texts += [repr(struct.unpack("d", rng.randbytes(8))[0]) for _ in range(300)]
    texts += [str(s * 2**n + d) for n in (15, 24, 31, 53, 63) for s in (1, -1) for d in (-1, 0, 1)]
    if column_type.startswith("int"):  # these also accept 12.0, which has a test of its own
        texts = [text for text in texts if not text.rstrip().endswith((".0", ".00"))]
    check_against_input(lake, column_type, [*texts, "NaN", "-Infinity", "-0", "0x10", "1_000"])


@pytest.mark.parametrize("column_type", ["numeric", "numeric(18,3)"])
def test_numerics_are_stored_as_postgres_stores_them(db, lake, column_type):
    rng = random.Random(1)
    texts = [f"{rng.choice('-+')}0{digits(rng, 9)}.{digits(rng, 9)}" for _ in range(3000)]
    table = csv_table(lake, column_type, texts)
    different = f"SELECT v FROM {table} WHERE NOT ROW(v)::record *= ROW(v::text::numeric)::record"
    assert db.rows(different) == []


def random_date(rng):
    year = rng.choice([1, 1582, 1900, 1999, 2000, 2024, 9999, rng.randint(0, 9999)])
    month, day = rng.randint(1, 13), rng.choice([1, 15, 28, 29, 30, 31])
    if rng.random() < 0.7:
        spelling = rng.choice(["{:04}-{:02}-{:02}"] * 5 + ["{:04}/{:02}/{:02}", "{:04}{:02}{:02}"])
        return spelling.format(year, month, day)
    name = rng.choice([*calendar.month_name[1:], *calendar.month_abbr[1:], "MAY", "Marc"])
    spelling = rng.choice(["{d} {m} {y}", "{d:02}-{m}-{y}", "{m} {d}, {y}", "{m} {d:02} {y}"])
    weekday = rng.choice(["", "", "Fri, ", "Monday "])
    return weekday + spelling.format(d=day, m=name, y=f"{year:04}")


def random_time(rng, offsets):
    text = random_date(rng)
    if not offsets and rng.random() < 0.2:
        return text
    hour, minute, second = (rng.choice([0, n - 1, n - 1, rng.randint(0, n)]) for n in (24, 60, 60))
    text += f"{rng.choice(' T')}{hour:02}:{minute:02}"
    if rng.random() < 0.9:
        text += f":{second:02}" + rng.choice(["", f".{digits(rng, 9)}1", ".9999995", ".0000005"])
    return text + (rng.choice(offsets) if offsets else "")


OFFSETS = ["Z", "z", " UTC", "+00", "-08", "+0530", " -03:30", "+15:59", "+16", "-1", " CET"]


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize(
    "column_type", ["date", "timestamp", "timestamp(0)", "timestamptz", "timestamptz(3)"]
)
def test_times(db, lake, column_type, zone):
    rng = random.Random(column_type)
    db.execute(f"SET TimeZone = '{zone or 'UTC'}'")
    local = [random_time(rng, []) for _ in range(1000)]
    absolute = [random_time(rng, OFFSETS) for _ in range(1000)]
    if column_type == "date":  # whether it rounds to the next day is anyone's choice
        absolute = [text for text in absolute if ".999999" not in text]
    expected = reference(db, local, f"$1::{column_type}")
    expected |= reference(db, absolute, f"$1::timestamptz::{column_type}")
    assert read(lake, column_type, list(expected), timezone=zone) == expected


@pytest.mark.parametrize(
    "zone",
    [
        "Europe/Dublin",
        "America/Sao_Paulo",
        "Australia/Lord_Howe",
        "Pacific/Apia",
        "Africa/Casablanca",
        "Asia/Kolkata",
        "Etc/GMT+5",
        "AAA5BBB,M3.2.0,M11.1.0",
    ],
)
def test_zones_across_their_transitions(db, lake, zone):
    db.execute(f"SET TimeZone = '{zone}'")
    texts = db.column("""
        SELECT to_char(day + minutes * interval '1 min', 'YYYY-MM-DD HH24:MI:SS')
        FROM unnest('{1000,1916,1945,2011,2018,2037,2040,2499,2500,2900,9999}'::int[]) year,
             generate_series(make_date(year, 1, 1)::timestamp, make_date(year, 12, 29), '1d') day,
             generate_series(0, 2880, 30) minutes
        WHERE (day + '2d')::timestamptz - day::timestamptz <> '2d' OR extract(doy FROM day) = 1""")
    for column_type, suffix in (("timestamptz", ""), ("timestamp", "Z")):
        spelt = [text + suffix for text in texts]
        query = f"SELECT t, t::timestamptz::{column_type}::text FROM unnest(%s::text[]) t"
        assert read(lake, column_type, spelt, timezone=zone) == dict(db.rows(query, (spelt,)))


USER_TYPES = """
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN small AS positive NOT NULL CHECK (100 / (VALUE - 5) <> 0);
CREATE DOMAIN price AS numeric(6,2);
CREATE DOMAIN day AS date;
CREATE FUNCTION is_even(n int) RETURNS bool LANGUAGE plpgsql AS
  'BEGIN IF n = 13 THEN RAISE data_exception; END IF; RETURN n % 2 = 0; END';
CREATE FUNCTION check_even(n int) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN is_even(n); END';
CREATE DOMAIN even AS int CHECK (check_even(VALUE));
CREATE TYPE item AS (sku text, gone int, "Cost" numeric, sold date);
ALTER TYPE item DROP ATTRIBUTE gone;
CREATE TYPE basket AS (items item[], extra jsonb, size positive);
CREATE TYPE words AS RANGE (subtype = text, collation = "C");
"""


def test_every_family_of_types(db, lake):
    db.execute(USER_TYPES)
    for column_type, texts in {
        "bool": ["t", "TRUE", " no ", "of", "o", "On", "1", "0", "2", "fals", "ye", " "],
        "text": ["", " a ", "é" * 40, "x" * 32, "x" * 33, "y" * 100_000],
        "uuid": ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99"],
        "bytea": ["\\x00ff", "a\\001", "\\xg"],
        "interval(1)": ["1 day 2.55 seconds", "P1Y2M", "-1 2:03:04", "soon"],
        "time(0)": ["12:30:00.5", "1:02 PM", "allballs", "25:00"],
        "timetz": ["12:30+02", "12:30"],
        "date": ["infinity", "epoch", "0044-03-15 BC", "2024-3-4", "J2451187", "12345-01-01"],
        "inet": ["10.0.0.1/8", "::1", "10.0.0.256"],
        "money": ["$1,234.50", "2.5", "x"],
        "point": ["(1,2)", "(1)"],
        "tsquery": ["a & b", "a &"],
        "json": ['{"a": 1e2,  "a": 2}', "{", '"\\u0000"'],
        "jsonb": ['{"a": 1e2,  "a": 2}', "{", '"\\u0000"', "null"],
        "mood": ["ok", "OK"],
        "positive": ["1", "0", "x"],
        "small": ["1", "0", "5", "200"],
        "even": ["2", "3", "13", "x", "4"],
        "int[]": ["{1,NULL}", "{{1},{2}}", "[0:1]={1,2}", "{}", "{x}", "{1"],
        "box[]": ["{(1,1),(0,0);(2,2),(1,1)}"],
        "day[]": ["{2024-03-04,NULL}", '[2:2][0:0]={{"4 Mar 2024"}}', "{}", "{x}", "{"],
        "positive[]": ["{1,2}", "{1,0}"],
        "small[]": ["{1}", "{NULL}"],
        "item": ["(a,1.50,2024-03-04)", ' ("a ""b\\"",,) ', '("",,)', "(a,1)", "(,,,)", "(,,)x"],
        "basket": ['("{""(a,1,)""}","{""k"": 1}",3)', "(,,0)", '(",,)', "(\\", " "],
        "int4range": ["[1,5]", " empty ", "(,)", "[5,1]", "[1,2,3]", "[1,2", "[1,2]x", " "],
        "tsrange": ['["2024-03-04 10:00",2024-03-05)', "[-infinity,]"],
        "words": ['["a,b","c]")', '["",z]'],
        "datemultirange": ["{}", "{ [2024-01-01,2024-02-01] , empty,(2024-01-15,) }", "{,}", "{"],
    }.items():
        check_against_input(lake, column_type, texts)


MANGLED = {
    "day[]": ['{2024-03-04, NULL,"2024-03-05"}', "[0:0][1:1]={{\\2024-03-04}}"],
    "pair": [' ("a ""b\\"",1) ', "(\\,,)", '("",-2)'],
    "words": ['["a,b","c]")', " EMPTY ", '(,"\\""""]', "[a,z)"],
    "int4multirange": ['{ [1,5] , empty,("3",) }', "{}", "{(,\\2),[7,9)}"],
    "bool": ["true", " FALSE", "yes", "no", "on", "off", "10"],
    "numeric(6,2)": ["-1234.565", " +.5e1 ", "NaN", "0009999.994"],
    "float8": ["-1.5e-300", "9007199254740993", " inf", "NaN", "0x1p3"],
    "timestamptz": ["2024-02-29T23:59:59.5+05:30", "20240304 1:02 PM", "Fri, 1 Mar 2024 10:00 GMT"],
    "date": ["2024-02-29", "20240304", "March 4, 2024", "04-Mar-2024", "2024/3/4"],
}


@pytest.mark.parametrize("column_type", MANGLED)
def test_mangled_text_is_never_misread(db, lake, column_type):
    db.execute(f"{USER_TYPES} CREATE TYPE pair AS (a text, b int); SET TimeZone = 'UTC'")
    rng = random.Random(column_type)
    texts = sorted({mangle(rng, MANGLED[column_type]) for _ in range(2000)})
    expected = reference(db, texts, f"$1::{column_type}")
    actual = read(lake, column_type, texts)
    if column_type in ("day[]", "timestamptz", "date"):  # PostgreSQL guesses at 4-03-05
        expected |= {text: REFUSED for text in texts if actual[text] == REFUSED}
    assert actual == expected
    assert sum(value != REFUSED for value in actual.values()) > 20


def test_lengths_are_checked_and_never_cut(lake):
    check(lake, "varchar(3)", {"äöü": "äöü", "ab    ": "ab ", "äöüß": REFUSED})
    check(lake, "char(3)", {"ä": "ä", "abcd": REFUSED})
    check(lake, "varchar(1)[]", {"{a}": "{a}", "{ab}": REFUSED})


def test_nested_json(db, lake):
    db.execute(USER_TYPES)
    for column_type, expected in {
        "numeric[]": {
            '[1234567890123456.78, "2", null, 1e2]': "{1234567890123456.78,2,NULL,100}",
            "[[1, 2], [3, 4]]": "{{1,2},{3,4}}",
            "[]": "{}",
            '"{5}"': "{5}",
            "[[1], [2, 3]]": REFUSED,
            "[1, [2]]": REFUSED,
            "[[1], 2]": REFUSED,
            "[[[[[[[1]]]]]]]": REFUSED,
            '{"a": 1}': REFUSED,
        },
        "text[]": {
            '["a\\n\\u00e9", 1.50, true, {"k": 1}]': '{"a\né",1.50,true,"{\\"k\\": 1}"}',
            '["\\u0000"]': REFUSED,
        },
        "jsonb[]": {'[[1], "a", null]': '{[1],"\\"a\\"",NULL}'},
        "small[]": {"[1]": "{1}", "[null]": REFUSED, "[0]": REFUSED},
        "item": {
            '{" SKU ": "a", "cost": 1, "Cost": 2, "COST": "x", "other": [{}]}': "(a,2,)",
            '{"s\\u006fld": "4 Mar 2024"}': "(,,2024-03-04)",
            '{"sold": "03/04/2024"}': REFUSED,
            "[1]": REFUSED,
        },
        "basket": {'{"items": [{"sku": "a"}, null], "extra": 1}': '("{""(a,,)"",NULL}",1,)'},
    }.items():
        check(lake, column_type, expected, json_table)


def test_a_null_is_checked_by_its_domain(db, lake):
    db.execute(USER_TYPES)
    check(lake, "small", {"null": REFUSED, "1": "1"}, json_table)
    check(lake, "positive", {"null": None}, json_table)


def test_plain_spellings_of_a_date(lake):
    texts = ["2024/03/04", "20240304", "4 Mar 2024", "March 4, 2024", "2024-03-04 00:00:00"]
    check(lake, "date", dict.fromkeys([*texts, "04-Mar-2024", "2024-03-04+02"], "2024-03-04"))


@pytest.mark.parametrize(
    ("column_type", "text", "option"),
    [
        ("date", "03/04/2024", "date_format"),
        ("date", "25.12.2024", "date_format"),
        ("date", "04-Mar-24", "date_format"),
        ("date[]", "{12/25/2024}", "date_format"),
        ("daterange", "[03/04/2024,)", "date_format"),
        ("timestamp", "03/04/2024 10:00", "timestamp_format"),
        ("timestamptz", "10:00 03/04/2024", "timestamp_format"),
        ("numeric", "2,5", "decimal_separator"),
        ("float8", "1,234", "decimal_separator"),
        ("money", "2,5", "decimal_separator"),
    ],
)
def test_an_ambiguous_spelling_names_its_option(lake, column_type, text, option):
    failure = error(lake, column_type, text)
    assert text in failure
    assert option in failure.hint


def test_no_value_depends_on_when_it_is_read(lake):
    check(lake, "timestamptz", dict.fromkeys(["now", "Today", "yesterday 10:00"], REFUSED))
    for column_type, text in {"time": "now", "date[]": "{tomorrow}", "tsrange": "[now,)"}.items():
        check(lake, column_type, {text: REFUSED})
    check(lake, "timetz", {"12:30": REFUSED, "12:30+01": "12:30:00+01"}, timezone="Europe/Rome")


def test_a_count_since_1970_is_not_taken_for_a_far_year(lake):
    assert "to_timestamp" in error(lake, "timestamptz", "1741351209").detail


def test_six_digits_are_not_taken_for_a_date(lake):
    check(lake, "date", {"201203": REFUSED, "311224": REFUSED, "2020101": REFUSED})
    check(lake, "timestamp", {"240304 101010": REFUSED, "240304T101010": REFUSED})
    check(lake, "date", {"201203": "2012-03-01"}, date_format="yyyyMM")
    check(lake, "time", {"101010": "10:10:10"})


def test_gmt_plus_one_is_east(lake):
    expected = {
        "2024/03/04 10:00:00 AM GMT+1": "2024-03-04 09:00:00+00",
        "Mar 4, 2024 10:00:00 AM gmt-5": "2024-03-04 15:00:00+00",
        "Mon Mar 04 2024 10:00:00 GMT+0100": "2024-03-04 09:00:00+00",
        "2024-03-04T10:00:00UTC+05:30": "2024-03-04 04:30:00+00",
        "2024-03-04 10:00 Etc/GMT+1": "2024-03-04 11:00:00+00",
        "2024-03-04 10:00 IST": REFUSED,
    }
    check(lake, "timestamptz", expected)
    for zone, time in ("Asia/Kolkata", "04:30"), ("Europe/Dublin", "09:00"), ("Israel", "08:00"):
        texts = ["2024-03-04 10:00 IST", "Mon Mar 04 10:00:00 IST 2024"]
        check(lake, "timestamptz", dict.fromkeys(texts, f"2024-03-04 {time}:00+00"), timezone=zone)
    shown = "SELECT dynframe.to_timestamp('2024-03-04 10:00 GMT+1')::text"
    assert lake.db.value(shown) == "2024-03-04 09:00:00+00"


@pytest.mark.parametrize("column_type", ["int", "date", "timestamp"])
def test_a_mark_for_null_names_its_option(lake, column_type):
    assert '"null"' in error(lake, column_type, "#N/A").hint
    assert '"null"' in error(lake, column_type, "", null="NULL").hint


def test_offsets_are_applied(lake):
    late = "2024-03-04 23:30:00-05"
    check(lake, "timestamp", {"4 Mar 2024 23:30 EST": "2024-03-05 13:30:00"}, timezone="Asia/Tokyo")
    check(lake, "timestamp[]", {f"{{{late}}}": '{"2024-03-05 04:30:00"}'})
    check(lake, "date", {late: "2024-03-05"})
    check(lake, "time", {"23:30-05": "04:30:00", late: "04:30:00"})
    check(
        lake, "time", {"23:30-05": REFUSED, "2024-03-04 23:30": "23:30:00"}, timezone="Europe/Rome"
    )


def test_patterns(db, lake):
    db.execute(USER_TYPES)
    days = {"03/04/2024": "2024-04-03", "31/04/2024": REFUSED, "2024-04-03": REFUSED}
    check(lake, "date", days, date_format="dd/MM/yyyy")
    check(lake, "day", days, date_format="%d/%m/%Y")
    check(lake, "date[]", {"{03/04/2024}": "{2024-04-03}"}, date_format="dd/MM/yyyy")
    check(
        lake,
        "timestamptz",
        {"4.7.24 1 PM": "2024-07-04 11:00:00+00", "4.7.24 1 PM Z": "2024-07-04 13:00:00+00"},
        timestamp_format="d.M.yy h a[ X]",
        timezone="Europe/Berlin",
    )
    assert '"dd/MM/yyyy"' in error(lake, "date", "2024-04-03", date_format="dd/MM/yyyy")


def test_decimal_comma(db, lake):
    db.execute(USER_TYPES)
    long = "1234567890123456789012,5"
    expected = {"2,5": "2.5", long: long.replace(",", "."), "2.5": REFUSED, "1,2,3": REFUSED}
    check(lake, "numeric", expected, decimal_separator=",")
    check(lake, "price", {"2,5": "2.50", "2.5": REFUSED}, decimal_separator=",")
    check(lake, "float4[]", {'[1.5, "2,5"]': "{1.5,2.5}"}, json_table, decimal_separator=",")
    assert "decimal_separator" in error(lake, "float8", "1.234,5", decimal_separator=",")


@pytest.mark.parametrize(
    ("setting", "value", "column_type", "text"),
    [
        ("DateStyle", "SQL, YMD", "date", "4 Mar 2024"),
        ("TimeZone", "Asia/Tokyo", "timestamptz", "4 Mar 2024 10:00"),
        ("timezone_abbreviations", "Australia", "timestamptz", "2024-03-04 10:00 EST"),
        ("IntervalStyle", "sql_standard", "interval", "-1 2:03:04"),
        ("array_nulls", "off", "text[]", "{NULL}"),
        ("search_path", "other, public, pg_catalog", "regclass", "pg_class"),
    ],
)
def test_session_settings_change_nothing(db, lake, setting, value, column_type, text):
    db.execute("CREATE SCHEMA other; CREATE TABLE other.pg_class (); SET TimeZone = 'UTC'")
    table = csv_table(lake, column_type, [text])
    db.execute(f"CREATE TABLE public.loaded (v {column_type})")
    with db.connection.transaction():
        db.execute("SELECT set_config(%s, %s, true)", (setting, value))
        db.execute(f"INSERT INTO loaded SELECT v FROM {table}")
        assert db.value(f"SHOW {setting}") == value
    assert db.value(f"SELECT v = '{text}'::{column_type} FROM loaded")


def test_errors_name_the_value_briefly(lake):
    assert '"1234"' in error(lake, "numeric(2)", "1234")
    assert '"{1,x}"' in error(lake, "int[]", "{1,x}")
    assert len(error(lake, "int", "é" * 100_000)) < 1000


@pytest.mark.parametrize("condition", ["query_canceled", "out_of_memory"])
def test_trouble_is_not_taken_for_a_bad_value(db, lake, condition):
    db.execute(f"""
        CREATE FUNCTION fail() RETURNS bool LANGUAGE plpgsql AS 'BEGIN RAISE {condition}; END';
        CREATE DOMAIN failing AS int CHECK (VALUE IS NULL OR fail())""")
    table = csv_table(lake, "failing", ["1"], on_error="ignore")
    assert condition in db.error(f"SELECT v FROM {table}")


def test_user_code_in_a_parallel_query(db, lake):
    db.execute(USER_TYPES)
    db.execute("""
        CREATE TABLE numbers AS SELECT generate_series(1, 10) n;
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0""")
    table = csv_table(lake, "even", ["2", "3"], on_error="ignore")
    query = f"SELECT v, (SELECT count(*) FROM numbers) FROM {table}"
    assert "Gather" in [node["Node Type"] for node in db.plan(query)]
    assert db.rows(query) == [(2, 10)]


def test_a_database_that_is_not_utf8(db, lake):
    records = [{"t": "é", "v": {"GRÖßE": ["ü"]}}, {"t": "€"}, {"v": {"größe": ["€"]}}]
    for escaped in (True, False):
        lake.put(f"{escaped}.json", json.dumps(records, ensure_ascii=escaped))
    db.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    try:
        with db.connect(dbname="latin", client_encoding="UTF8") as latin:
            latin.execute("CREATE EXTENSION dynframe; CREATE TYPE box2 AS (größe text[])")
            latin.create_server("lake")
            latin.create_table(
                "t", "t varchar(1), v box2", "lake", location=lake.url(), on_error="ignore"
            )
            assert (
                latin.rows("SELECT t, octet_length(t), (v).größe FROM t") == [("é", 1, ["ü"])] * 2
            )
    finally:
        db.execute("DROP DATABASE latin WITH (FORCE)")


def test_whole_numbers_as_pandas_writes_them(db, lake):
    lake.put("good/a.csv", "n,m\n12.0,-100.00\n0.0,100\n")
    lake.put("good/b.json", '{"n": 7.0, "m": 10.0}')
    table = lake.table("n int, m bigint", "good/")
    assert db.rows(f"SELECT * FROM {table}") == [(12, -100), (0, 100), (7, 10)]
    for value in ("12.5", "12.000", "12.10", ".0", "1.0.0"):
        lake.put("bad/a.csv", f"n\n{value}\n")
        assert f'"{value}"' in db.error(f"SELECT * FROM {lake.table('n int', 'bad/')}").message
