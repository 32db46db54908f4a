"""Awkward files give one result through declared columns, inference, read and relationalize."""

import bz2
import gzip
import io
import itertools
import json
import zipfile
import zlib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import inf, nan

import pytest

from support.columns import options
from support.mariadb import start_mariadb
from support.ways import Ways

SALES = {"id": "int", "city": "text", "price": "numeric", "day": "date"}
HEADER = "id,city,price,day"
LINE = "1,Köln,2.5,2024-03-04"
FILE = f"{HEADER}\n{LINE}\n"
ROW = (1, "Köln", Decimal("2.5"), date(2024, 3, 4))
ID = {"id": "int"}

NOTES = {"id": "int", "note": "text", "n": "int"}
AWKWARD = ["a\tb|c,d", "two\nlines", "cr\r\nlf\rx", "dir\\", '"q"', '"q" x', "\\N", "", None]
NOTE_ROWS = [(i, note, i if i % 2 else None) for i, note in enumerate(AWKWARD, 1)]


@pytest.fixture
def ways(lake):
    """Put one object, or a dict of them, in a new folder."""
    folders = (f"f{number}/" for number in itertools.count())

    def make(objects, declared=SALES, **table_options):
        folder = next(folders)
        for key, data in objects.items() if isinstance(objects, dict) else [("saved", objects)]:
            lake.put(folder + key, data)
        return Ways(lake, folder, declared, **table_options)

    return make


def parquet(columns, **arguments):
    file = io.BytesIO()
    table = pytest.importorskip("pyarrow").table(columns)
    pytest.importorskip("pyarrow.parquet").write_table(table, file, **arguments)
    return file.getvalue()


def test_as_people_save_them(db, ways):
    for data in [
        FILE,
        "\ufeff" + FILE.replace("id", '"id"'),
        *(FILE.replace("\n", end) for end in ["\r\n", "\r", "\r\r\n", ",\n", "\n\n,,,\n"]),
        f"{HEADER}\n{LINE}\r\n",
        FILE.rstrip(),
        *(FILE.replace(",", delimiter) for delimiter in [";", "\t", "|", ", "]),
        "sep=;\r\n" + FILE.replace(",", ";"),
        '"sep=^"\n' + FILE.replace(",", "^"),
        f" ID ,City,PRICE,Day\n{LINE}\n",
        "day,extra,price,city,id\n2024-03-04,x,2.5,Köln,1\n",
        *(f"Sales for March{end}\n{FILE}" for end in ["", "\n", ",,,"]),
        "Sales, March 2024\n\n" + FILE.replace(",", ";"),
        "City\n\n" + FILE,
        "# Exported: 2024-03-05\n# Source: shop\n" + FILE,
        f"\n\n{HEADER}\n\n,,,\n{LINE}\n,\n  \n,,,\r\n\n",
        '"id","city","price","day"\n"1","Köln","2.5","2024-03-04"',
        'id, "city" ,price,day\n1, "Köln" ,2.5,2024-03-04\n',
        *(
            FILE.replace("2024-03-04", day)
            for day in ["2024/03/04", "4 Mar 2024", '"March 4, 2024"', "2024-03-04 00:00:00"]
        ),
        gzip.compress(FILE.encode()),
        bz2.compress(FILE.encode()),
    ]:
        ways(data).assert_rows([ROW])

    # Without a type to go by, these are an integer and strings.
    ways(FILE.replace("2024-03-04", "20240304")).assert_rows([ROW], but="inferred")
    ambiguous = FILE.replace("2024-03-04", "04/03/2024")
    ways(ambiguous).assert_error("date_format", but="inferred read")
    assert ways(ambiguous).inferred_types()[-1] == "text"
    assert "date_format" in db.notices[-2].hint
    ways(ambiguous, date_format="dd/MM/yyyy").assert_rows([ROW], but="read")

    comma = FILE.replace(",", ";").replace(".", ",")
    ways(comma).assert_error("decimal_separator", but="inferred read")
    assert ways(comma).inferred() == [ROW]
    ways(comma, decimal_separator=",").assert_rows([ROW], but="read")

    nail = FILE.replace("Köln", '5" nail') + LINE
    ways(nail).assert_rows([(1, '5" nail', *ROW[2:]), ROW])


def test_faulty_files(ways):
    for data in [
        f'{FILE}2,"Bonn,1,2024-03-04\n{LINE}\n',
        FILE + "2,Bonn\n",
        FILE + "2,Bonn,1,2024-03-04,x\n",
        gzip.compress(FILE.encode())[:-4],
    ]:
        ways(data).assert_error("line 3 ", "/saved")


def test_a_title_right_above_words(db, ways):
    people = {"name": "text", "city": "text"}
    rows = [("Ann", "Bonn"), ("Bob", "Ulm")]
    text = "name,city\nAnn,Bonn\nBob,Ulm\n"
    for delimiter in ",\t":
        ways("Staff in March\n" + text.replace(",", delimiter), people).assert_rows(rows)

    # These could as well be one column.
    ways("Staff\n" + text, people).assert_error('"delimiter"', but="declared relationalized")
    ways("Staff\n" + text, people, delimiter=",").assert_rows(rows)
    for data in ["Staff\nname;city\nAnn;Bonn\n", "page path\nhome|shop|cart\nhelp|faq|top\n"]:
        assert ways(data).inferred_types() == ["text"]
        assert '"delimiter"' in db.notices[-2].hint


PREAMBLES = [
    "Daily report,,,\n,,,\n",
    "Daily report\n\n",
    "Day,2024-03-07,,\n,,,\n",
    "Sales report,,,Confidential\n,,,\n",
    ",Sales report,,\n",
    "Account,Checking\nPeriod,March\n\nBalance,12.5\n\n",
    '"Account","Checking","",""\n"","","",""\n',
    "# note\n" * 30,
]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_preambles(ways, delimiter):
    for preamble in PREAMBLES:
        ways((preamble + FILE).replace(",", delimiter)).assert_rows([ROW])

    from_column_b = f",,,,\n,Sales report,,,\n,,,,\n,{HEADER}\n,{LINE}\n"
    ways(from_column_b.replace(",", delimiter)).assert_rows([ROW])
    for preamble in PREAMBLES[:5]:
        objects = {"a": preamble + FILE, "b": preamble + HEADER}
        ways({key: text.replace(",", delimiter) for key, text in objects.items()}).assert_rows(
            [ROW]
        )


def test_a_title_that_names_a_column(ways):
    ways("Price,,,\n,,,\n" + FILE, {"price": "text"}).assert_rows([("2.5",)])
    some = ways(
        PREAMBLES[2] + FILE, {"day": "text", "id": "int", "x": "int"}, missing_columns="null"
    )
    assert some.declared() == [("2024-03-04", 1, None)]


def test_a_narrow_table_is_no_preamble(ways):
    pairs = {"a": "text", "b": "text"}
    for footer in ["Exported by,Ann,today\n", "1,2,3\n4,5,6\n", "Doe,Jane,x\nRoe,Rick,y\n"]:
        ways("a,b\nx,1\n\n" + footer, pairs).assert_error("too many fields")
    ways("a,b\n\nx,p;q;r\n\ny,1;2;3\n", pairs).assert_rows([("x", "p;q;r"), ("y", "1;2;3")])
    ways("a,b\nx,1\ny,2\n\nPage,Title,Views\n/a,A,3\n", pairs).assert_error("too many fields")
    for value in "1", "y":
        padded = ways(f"a,b,\nx,{value},\n,,\nPrepared by,Jane Doe,Finance\n", pairs)
        padded.assert_rows([("x", value), ("Prepared by", "Jane Doe")])
    for data in [
        ",,b\nEU,x,Paris\nEU,y,Rome\n",
        ",b,\nx,Paris,\ny,Rome,\n",
        ",b\n\nx,Paris\n\ny,Rome\n",
    ]:
        ways(data, {"b": "text"}).assert_rows([("Paris",), ("Rome",)])
    ways(",a,b\nk,,\nx,y,z\nw,1,2\n", pairs).assert_rows([(None, None), ("y", "z"), ("1", "2")])


def test_files_joined_with_their_headers(ways):
    quoted = '"id","city","price","day"\r\n' + LINE + "\r\n"
    for part in [FILE, "\ufeff" + FILE, quoted, "\ufeff" + quoted, quoted + '"","","",""\r\n']:
        ways(part * 3000).assert_rows([ROW] * 3000)
    ways(FILE * 2, header="skip").assert_rows([ROW] * 2, but="inferred read")
    ways("id\n1\nid\n2\n", ID).assert_rows([(1,), (2,)])

    # Among text these may be rows.
    pairs = {"key": "text", "value": "text"}
    rows = [("a", "b"), ("key", "value"), ("", "")]
    ways('key,value\na,b\nkey,value\n"",""\n', pairs).assert_rows(rows)
    ways('key,value\n1,x\n"",""\n', {"value": "text"}).assert_rows([("x",), ("",)])
    assert ways("key,value\n1,2\nkey,value\n", pairs).declared() == [("1", "2"), rows[1]]


def test_hints_for_lines_that_are_no_rows(ways):
    for line in ["Generated on Monday\n", "# prices, in euros\n", "\x1a"]:
        ways(FILE + line).assert_error("line 3 ", "footer")
        ways(FILE + line, on_error="ignore").assert_rows([ROW])
    ways(f"{HEADER}\n{LINE},\n").assert_error('"skip"')
    assert ways(f"{HEADER}\n{LINE},\n", header="skip").declared() == [ROW]
    ways("March 1, 2024\n" + FILE).assert_error("below a title", but="declared relationalized")


def test_inference_points_out_a_stray_line(db, ways):
    rows = f"{LINE}\n" * 2
    for data in [
        f"Order,,Sale,\n{HEADER}\n{rows}",
        f"{HEADER}\n,,$,\n{rows}",
        f"{FILE}{rows}Total,,5,",
    ]:
        ways(data).inferred_types()
        assert "single value" in db.notices[-2]
    db.notices.clear()
    ways(f"{HEADER}\n1,,2.5,\n{rows}").inferred_types()
    assert len(db.notices) == 1


def test_nan_in_json_names_its_cause(ways):
    for word in ["NaN", "Infinity", "-Infinity"]:
        for data in [f'{{"id":{word}}}\n{{"id":1}}\n', f'[\n{{"id":{word}}}\n]']:
            ways(data, ID).assert_error("Python")


def test_a_first_row_of_codes_is_no_header(ways):
    texts = {"a": "text", "b": "text"}
    for first, second in [
        ("00501", "10115"),
        ("+4930123", "+49891234"),
        ("3/4/2024", "12/15/2024"),
        ("ORD-999", "ORD-1000"),
        ("2024-03-04 10:00:00.123456789", "2024-03-04 10:00:01.5"),
        ("a3f1c2d4-07be-4c11-8f3a-5d20e9b7c641", "1b9e77f0-c2aa-49d3-b016-fe4a0c3d82e5"),
    ]:
        found = ways(f"{first},Bonn\n{second},Ulm\n", texts)
        assert found.inferred() == [(first, "Bonn"), (second, "Ulm")]
        found.assert_error('"header"', but="inferred")
    for header, row in [("q1,q2", "7,8"), ("2024-01,2024-02", "7,8"), ("line1,line2", "A 1,B 2")]:
        assert len(ways(f"{header}\n{row}\n", texts).read()) == 1


def test_objects_of_one_table(ways):
    members = gzip.compress(b"id\n1\n2") + gzip.compress(b"3\n4\n")
    ways({"a.csv.gz": members}, ID).assert_rows([(1,), (23,), (4,)])
    empty = {"a.json": "", "b.json.gz": gzip.compress(b""), "c.json": '{"id":1}'}
    ways(empty, ID).assert_rows([(1,)])
    reordered = {"a.csv": "lo,hi\n1,9\n", "b.csv": "hi,lo\n8,2\n"}
    ways(reordered, {"lo": "int", "hi": "int"}).assert_rows([(1, 9), (2, 8)])
    for data in ['\ufeff"sku",n\nq,1\n', '\ufeff{"sku":"q"}']:
        ways({"a": data, "b": data}, {"sku": "text"}).assert_rows([("q",), ("q",)])
    odd = sorted(["x+y.csv", "x y.csv", "x%20y.csv", "08:30.csv"])
    objects = {key: f"id\n{i}\n" for i, key in enumerate(odd)}
    ways(objects, ID).assert_rows([(0,), (1,), (2,), (3,)])


def test_folders(ways):
    """A record has no partition columns, so `read` gives only the rows."""
    for name, type_, values in [
        ("k", "int", {"4": 4, "__HIVE_DEFAULT_PARTITION__": None}),
        ("month", "int", {"01": 1, "1": 1}),
        ("code", "text", {"01": "01", "1": "1"}),
        ("unit", "text", {"5%25": "5%", "a+b": "a+b", "km%2Fh": "km/h"}),
        ("_src", "text", {"web": "web"}),
        ("at", "timestamp", {"2024-03-04 10%3A00%3A00.12": datetime(2024, 3, 4, 10, 0, 0, 120000)}),
    ]:
        objects = {f"{name}={folder}/a.csv": "id\n1\n" for folder in values}
        ways(objects, ID | {name: type_}).assert_rows([(1, v) for v in values.values()], but="read")
        assert ways(objects, ID).read() == [(1,)] * len(values)


def test_records_across_chunks(db, ways):
    db.set(chunk_size=64)
    data = "id,note\n" + "".join(f'{n},"x\n7,y"\n' for n in range(500))
    ways(data, ID | {"note": "text"}).assert_rows([(n, "x\n7,y") for n in range(500)])


def test_json(ways):
    together = '{"id":1,"s":"}{"}{"id":2}{"id":3}'
    ways(together, ID | {"s": "text"}).assert_rows([(1, "}{"), (2, None), (3, None)])
    numbers = ["4611686018427387905", "1234567890123456.78"]
    data = "".join(f'{{"v":{number}}}\n' for number in numbers)
    ways(data, {"v": "numeric"}).assert_rows([(Decimal(number),) for number in numbers])

    both = {"a": "numeric", "b": "float8", "c": "int", "d": "numeric", "e": "text"}
    data = '{"a":1.234,"b":1.5e3,"c":12.0,"d":"2,5","e":1.5}'
    found = ways(data, both, thousands_separator=".").declared()
    assert found == [(Decimal("1.234"), 1500, 12, Decimal("2.5"), "1.5")]


def test_keys_that_differ_in_case(db, lake):
    record = {"tag": 1, "Tag": 2, "Tag_1": 3, "o": {"k": 4, "K": 5}}
    location = lake.put("a.json", json.dumps(record))
    assert db.value("SELECT dynframe.read('lake', %s)", [location]) == record
    for declared in ["", 'tag int, "Tag" int, "Tag_1" int, o jsonb']:
        table = lake.table(declared, location)
        assert db.rows(f"TABLE {table}") == [tuple(record.values())]
        db.execute(f"SELECT dynframe.relationalize('{table}', 'r{table}')")
        assert sorted(*db.rows(f"TABLE r{table}")) == [1, 2, 3, 4, 5]


def test_keys_that_differ_in_case_but_never_meet(db, lake, ways):
    ways('{"Id":1}\n{"id":2}\n{"ID":3,"ID":4}\n', ID).assert_rows(
        [(1,), (2,), (4,)], but="inferred_and"
    )
    table = lake.table("", lake.put("a.json", '{"\\u00e4":1}\n{}\n{"\\u00c4":2,"ä":3}\n'))
    assert db.rows(f"TABLE {table}")[2] == (3, 2)


@pytest.mark.parametrize("extension", ["parquet", "csv", "json"])
def test_new_objects_spell_their_fields_as_the_old_do(db, lake, extension):
    polars = pytest.importorskip("polars")
    first = {"parquet": parquet({"OrderId": [1]}), "csv": "OrderId\n1\n", "json": '{"OrderId":1}'}
    lake.put(f"t/a.{extension}", first[extension])
    table = lake.table("", "t/", writable=True)
    db.execute(f"INSERT INTO {table} (orderid) VALUES (2)")
    scan = {"parquet": polars.scan_parquet, "csv": polars.scan_csv, "json": polars.scan_ndjson}
    assert sorted(scan[extension](lake.url("t/*")).collect()["OrderId"]) == [1, 2]
    assert sorted(db.column(f"TABLE {table}")) == [1, 2]


def test_a_kept_spelling_does_not_fix_the_type(db, lake):
    lake.put("t/a.json", '{"OrderId":1}')
    table = lake.table("", "t/", writable=True)
    lake.put("t/b.json", '{"OrderId":1.5}')
    db.execute(f"SELECT dynframe.relationalize('{table}', 'r')")
    assert db.column('SELECT "OrderId" FROM r') == [1, 1.5]


def test_only_some_objects_have_a_header(ways):
    objects = {"a": "id,s\n1,a\n", "b": "id,s\n2,b\n", "c": "5,e\n6,f\n"}
    ways(objects, ID).assert_error("header", "/c")
    ways(objects | {"c": "id,s,2024\n3,c,7\n"}, ID).assert_rows([(1,), (2,), (3,)], but="read")
    headerless = {"a": "1,7\n2,7\n", "b": "3,7\n4,7\n", "c": "x,n/a\n5,7\n"}
    assert len(ways(headerless, {"id": "text"}).inferred()) == 6


@pytest.mark.parametrize("log", ["_delta_log", ".hoodie"])
def test_a_folder_that_a_log_governs(ways, log):
    objects = {"t/k=1/a.parquet": parquet({"id": [1]}), f"t/{log}/0.json": '{"remove":{}}'}
    ways(objects, ID).assert_error("Delta Lake", log)
    ways(objects, ID, include="*.parquet").assert_error("Delta Lake")
    ways(objects, ID, exclude=log).assert_rows([(1,)])
    ways(objects | {"u/a.parquet": parquet({"id": [2]})}, ID, include="u/*").assert_rows([(2,)])


def test_whole_numbers_of_other_types_in_parquet(ways):
    pa = pytest.importorskip("pyarrow")
    for values in [
        *(pa.array(map(Decimal, [0, -120, 10**15]), pa.decimal128(38, s)) for s in (3, 10)),
        [-0.0, -120.0, 1e15],
    ]:
        assert ways(parquet({"id": values}), {"id": "bigint"}).declared() == [
            (0,),
            (-120,),
            (10**15,),
        ]
    for value in [Decimal("12.500"), 1e19, 0.5, nan]:
        ways(parquet({"id": [value]}), {"id": "bigint"}).assert_error('"id"', but="inferred read")


def test_a_duration_is_not_taken_for_seconds(ways):
    for data in [parquet({"wait": [timedelta(seconds=90)]}), '{"wait":90000}', "wait\n90.5"]:
        ways(data, {"wait": "interval"}).assert_error("no unit", but="inferred read")
    assert ways("wait\n90\n", {"wait": "interval second"}).declared() == [(timedelta(seconds=90),)]
    found = ways("wait\n0\n0 days 00:01:30\n", {"wait": "interval"})
    assert found.declared() == [(timedelta(0),), (timedelta(seconds=90),)]


def test_parquet_lists(db, lake):
    pa = pytest.importorskip("pyarrow")
    lake.put("element", parquet({"v": [[1, 2]]}))
    lake.put("item", parquet({"v": [[1, 2]]}, use_compliant_nested_type=False))
    lake.put("fixed", parquet({"v": pa.array([[1, 2]], pa.list_(pa.int64(), 2))}))
    assert db.column("SELECT dynframe.read('lake', %s)", [lake.url()]) == [{"v": [1, 2]}] * 3
    for table in [lake.table(""), lake.table("v int[]")]:
        assert db.column(f"TABLE {table}") == [[1, 2]] * 3
        db.execute(f"SELECT dynframe.relationalize('{table}', 'r{table}')")
        assert db.column(f'SELECT "v.val" FROM r{table}_v') == [1, 2] * 3


def test_parquet(ways):
    pa = pytest.importorskip("pyarrow")
    one = parquet({"id": [1]})
    markers = {"_SUCCESS": "", "d=1_$folder$": "", "_temporary/0/d=1/a.parquet": one}
    ways({"d=1/a.parquet": one, **markers}, ID).assert_rows([(1,)])
    ways({"a": parquet({"id": pa.array([], pa.int64())}), "b": one}, ID).assert_rows([(1,)])

    files = [(one, (1, None)), (parquet({"fee": [7], "id": [2]}), (2, 7))]
    for (a, first), (b, second) in [files, files[::-1]]:
        ways({"a": a, "b": b}, ID | {"fee": "int"}).assert_rows([first, second])
    ways(parquet({"x": [3.0, nan, None]}), {"x": "float8"}).assert_rows([(3.0,), (nan,), (None,)])

    times = [datetime(9999, 12, 31), datetime(1600, 1, 1)]
    int96 = parquet({"ts": times}, use_deprecated_int96_timestamps=True)
    ways(int96, {"ts": "timestamp"}).assert_rows([(time,) for time in times])


def test_excel(ways):
    windows = FILE.replace("\n", "\r\n")
    for data, encoding in [(windows, "windows-1252"), (windows.replace(",", "\t"), "utf-16")]:
        ways(data.encode(encoding)).assert_error('"encoding"')
        ways(data.encode(encoding), encoding=encoding).assert_rows([ROW])

    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    ways(workbook.getvalue()).assert_error(".xlsx")
    ways(bytes.fromhex("d0cf11e0a1b11ae1")).assert_error("Excel workbook")


def test_thousands(db, lake, ways):
    amounts = ID | {"amount": "numeric"}
    expected = [(0, Decimal("1234.50")), (1, Decimal("-1234567.00")), (2, Decimal("7.25"))]

    def saved(separator, point):
        texts = (f"{amount:,}".translate({44: separator, 46: point}) for _, amount in expected)
        return "id;amount\n" + "".join(f"{i};{text}\n" for i, text in enumerate(texts))

    for separator, point in [",.", ".,"]:
        data = saved(separator, point)
        ways(data, amounts).assert_error("thousands_separator", but="inferred read")
        assert ways(data, amounts).inferred_types() == ["bigint", "numeric"]
        assert ways(data, amounts).inferred_and_relationalized() == expected
        ways(data, amounts, thousands_separator=separator).assert_rows(expected, but="read")
    for option, separator in ["  ", " \u00a0", " \u202f", "''", "'\u2019"]:
        grouped = ways(saved(separator, ","), amounts, thousands_separator=option)
        grouped.options["decimal_separator"] = ","
        grouped.assert_rows(expected, but="read")

    db.execute("CREATE DOMAIN cost AS numeric")
    types = {"i": "int", "f": "float8", "d": "cost", "s": "text"}
    data = "i;f;d;s\n1,234;12,34,567;1,234.5;1,234\n"
    assert ways(data, types, thousands_separator=",").declared() == [
        (1234, 1234567.0, Decimal("1234.5"), "1,234")
    ]
    for value in ["2,5", "1,23", "1,2345", "0,123", "1234,567", "1,,234", "1.5,000"]:
        table = lake.table("n numeric", lake.put("n.csv", f'n\n"{value}"'), thousands_separator=",")
        assert value in db.error(f"SELECT * FROM {table}")
    clash = f"ALTER FOREIGN TABLE {table} OPTIONS (decimal_separator ',')"
    assert "must differ" in db.error(clash)


@pytest.mark.parametrize(("small", "large"), [("7.5", "1,234.5"), ("7,5", "1.234,5")])
def test_thousands_beyond_the_sample(db, lake, small, large):
    lake.put("a.csv", f"a;b\n7;{small}\n")
    table = lake.table("")
    lake.put("b.csv", f"a;b\n{large};{large}\n")
    expected = [(7, 7.5), (1234.5, 1234.5)]
    assert "crawl" in db.error(f"SELECT * FROM {table}").hint
    db.execute(f"SELECT dynframe.relationalize('{table}', 'r'); SELECT dynframe.crawl('{table}')")
    assert db.rows("TABLE r") == db.rows(f"TABLE {table}") == expected
    assert db.rows(f"SELECT * FROM dynframe.crawl('{table}')") == []


@pytest.mark.parametrize(("separator", "point"), [",.", ".,"])
def test_thousands_without_a_fraction(db, lake, separator, point):
    def saved(*numbers):
        return "id;n\n" + "".join(f"1;{n:,}\n" for n in numbers).translate(
            {44: separator, 46: point}
        )

    lake.put("a.csv", saved(1234.5))
    table = lake.table("")
    lake.put("b.csv", saved(1200, 5.25, 1234567))
    assert db.rows(f"SELECT * FROM dynframe.crawl('{table}')") == []
    db.execute(f"SELECT dynframe.relationalize('{table}', 'r')")
    for name in table, "r":
        assert db.column(f"SELECT n FROM {name}") == [1234.5, 1200, 5.25, 1234567]


def test_a_point_among_semicolons_may_mark_thousands(db, lake, ways):
    data, counts = "item;n\nA;1.200\nB;950\n", {"n": "numeric"}
    assert ways(data).inferred_types() == ["text", "text"]
    assert "thousands_separator" in db.notices[-2].hint
    assert ways(data, counts, thousands_separator=".").inferred() == [(1200,), (950,)]
    assert ways(data, counts, decimal_separator=".").inferred_types()[1] == "numeric"
    for sure in [data + "C;0.125\n", data + "C;1.25\n", data.replace(";", ",")]:
        assert ways(sure).inferred_types()[1] == "numeric"
    assert ways("item;n\n0.5;1.200\n").inferred_types() == ["numeric", "numeric"]
    assert ways(data, thousands_separator="'").inferred_types()[1] == "numeric"
    assert ways("item;n\nA;1,234.50\nB;12,50\n").inferred_types()[1] == "text"

    lake.put("later/a.csv", "item;n\nB;950\n")
    table = lake.table("", "later/")
    lake.put("later/b.csv", data)
    assert db.column("SELECT new_type FROM dynframe.crawl(%s)", [table]) == ["text"]


EVENTS = {"id": "int", "note": "text", "x": "float8", "at": "timestamptz", "ok": "bool", "n": "int"}
EVENT_TYPES = ["bigint", "text", "numeric", "timestamptz", "boolean", "bigint"]
AT = datetime(2024, 3, 4, 9, 0, 0, 120000, UTC)
EVENT_ROWS = [
    (1, 'say "hi", ok', 1e10, AT, True, 7),
    (2, "a,dir\\", inf, None, False, None),
    (3, None, 1e-7, None, None, 1),
]


def assert_events(found, but=""):
    """The session's zone has another repr() than UTC."""
    for way, rows in found.results(but).items():
        assert rows == EVENT_ROWS, way


def test_pandas(ways):
    """As pandas 3.0 writes them: an index without a name, and whole numbers as floats."""
    data = (
        ",id,note,x,at,ok,n\n"
        '0,1,"say ""hi"", ok",10000000000.0,2024-03-04 10:00:00.120000+01:00,True,7.0\n'
        '1,2,"a,dir\\",inf,,False,\n'
        "2,3,,1e-07,,,1.0\n"
    )
    assert_events(ways(data, EVENTS | {"n": "numeric"}))
    assert ways(data, EVENTS).declared() == EVENT_ROWS
    assert ways(data).inferred_types() == ["bigint", *EVENT_TYPES[:-1], "numeric"]
    ways('n\n7.0\n""\n', {"n": "float8"}).assert_rows([(7.0,), (None,)], but="read")

    ways('{"id":{"0":1,"1":2}}', ID).assert_error('orient="records"', but="inferred read")
    ways('{"d":1709510400000}', {"d": "date"}).assert_error("to_timestamp", but="inferred read")


def test_fields_without_a_name_of_their_own(db, lake, ways):
    """pandas' index is in only one object, and a join's repeated names have moved."""
    indexed = {"a": ",id\n0,5\n", "b": "id\n7\n"}
    found = ways(indexed, {"c1": "int", "id": "int"}, missing_columns="null")
    found.assert_rows([(0, 5), (None, 7)])
    joined = ways({"a": "A,A,b\n1,2,3\n", "b": "b,A,A\n4,5,6\n"}, {"a": "int", "a_2": "int"})
    assert joined.inferred() == joined.read() == [(1, 2), (5, None)]
    assert "more than one field" in ways("a,a,a\n1,2,3\n", joined.types).results()["declared"]

    long = "n" * 70
    table = lake.table("", lake.put("once.csv", f",a,a,{long},{long}\n1,2,3,4,5\n"))
    db.execute(f"SELECT dynframe.relationalize('{table}', 'r')")
    assert db.rows("TABLE r") == db.rows(f"TABLE {table}") == [(1, 2, 3, 4, 5)]
    assert db.rows(f"SELECT * FROM dynframe.crawl('{table}')") == []


def spark_folder(*parts, suffix="csv"):
    objects = {"_SUCCESS": "", "._SUCCESS.crc": "crc\0"}
    for number, part in enumerate(parts):
        name = f"part-{number:05}-2b036465-c000.{suffix}"
        objects |= {name: part, f".{name}.crc": "crc\0"}
    return objects


def test_spark(db, lake, ways):
    """As Spark 4.1 writes them: no header, and backslashes within quotes."""
    folder = spark_folder(
        '1,"say \\"hi\\", ok",1.0E10,2024-03-04T09:00:00.120Z,true,7\n',
        "",
        '2,"a,dir\\\\",Infinity,,false,\n3,,1.0E-7,,,1\n',
    )
    ways(folder, EVENTS).assert_error('"header"', but="inferred")
    ways(folder, EVENTS, header=False).assert_error('"escape"', but="inferred")
    assert_events(ways(folder, EVENTS, header=False, escape="\\"))
    assert ways(folder).inferred_types() == EVENT_TYPES
    assert ways(folder, EVENTS, on_error="ignore").inferred_and_relationalized() == EVENT_ROWS

    words = ways(spark_folder("Ann,Bonn\nBob,Ulm\n", "Cy,Kiel\n"), {"a": "text", "b": "text"})
    assert words.inferred() == [("Ann", "Bonn"), ("Bob", "Ulm"), ("Cy", "Kiel")]
    lake.put("headers/a.csv", "name,city\nAnn,Bonn\n")
    lake.put("headers/b.csv", "CITY,NAME\nUlm,Bob\n")
    assert "header" not in options(db, lake.table("", "headers/"))

    lines = '{"id":1,"x":1.0E10}\n{"id":2,"x":"NaN"}\n{"id":3}\n'
    found = ways(spark_folder(lines, suffix="json"), ID | {"x": "float8"})
    found.assert_rows([(1, 1e10), (2, nan), (3, None)], but="inferred")

    for data, name in [(b"\0\0\1\t\0\0\0\xde1,a\n", "snappy"), (zlib.compress(b"1\n"), "deflate")]:
        ways(spark_folder(data), header=False, on_error="ignore").assert_error(name)


def test_firehose(lake, ways):
    """Records and gzip members run together, in objects without an extension."""
    key = "2024/03/04/{}/orders-1-2024-03-04-09-00-00-5f0c"
    members = gzip.compress(b'{"id":3}') + gzip.compress(b'{"id":4}\n{"id":5}')
    found = ways({key.format("09"): '{"id":1}{"id":2}', key.format("10") + ".gz": members}, ID)
    found.assert_rows([(1,), (2,), (3,), (4,), (5,)])
    found.location += "{at:yyyy/MM/dd/HH}/"
    found.types = {"at": "timestamp"}
    found.assert_rows([(datetime(2024, 3, 4, hour),) for hour in [9, 9, 10, 10, 10]], but="read")

    ways(gzip.compress(members), ID).assert_error("compressed twice")
    ways(b"\xff\x06\0\0sNaPpY\1", ID).assert_error("snappy")


def test_mysql(db, ways):
    quoted = "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"'"
    values = ", ".join(f"({i}, {json.dumps(note)}, {json.dumps(n)})" for i, note, n in NOTE_ROWS)
    with start_mariadb() as mariadb, mariadb.session() as session:
        session.execute("CREATE DATABASE d; USE d; CREATE TABLE t (id int, note text, n int)")
        session.execute(f"INSERT INTO t VALUES {values}")
        plain = session.outfile("SELECT * FROM t")
        with_commas = session.outfile("SELECT * FROM t", "FIELDS TERMINATED BY ','")
        with_quotes = session.outfile("SELECT * FROM t", quoted)
        with_nul = session.outfile("SELECT 1, 'a\\0b', 2")

    ways(plain, NOTES).assert_error(but="read")
    assert '"format" to "text"' in ways(plain, NOTES).results()["declared"]
    for data in [plain, with_commas]:
        ways(data, NOTES, format="text").assert_rows(NOTE_ROWS)
    ways(with_quotes, NOTES, format="text", quote='"').assert_rows(NOTE_ROWS)
    ways(with_nul, NOTES, format="text").assert_error("zero byte", "line 1 ")

    assert ways("1\t\\N\n2\t3\n").inferred_types() == ["bigint", "text"]
    assert '"format" to "text"' in db.notices[-2].hint


def test_hive(db, ways):
    data = '1\x01dir\\\x01\\N\n2\x01"a b\x013\n'
    assert ways(data).inferred_types() == ["text"]
    assert "E'\\001'" in db.notices[-2].hint
    found = ways(data, NOTES, header=False, quote="", null="\\N", delimiter="\x01")
    found.assert_rows([(1, "dir\\", None), (2, '"a b', 3)])


def test_copy(db, lake, ways):
    db.execute("CREATE TABLE t (id int, note text, n int)")
    db.connection.cursor().executemany("INSERT INTO t VALUES (%s, %s, %s)", NOTE_ROWS)
    for format_, header in [("text", False), ("text", True), ("csv", True)]:
        with db.connection.cursor().copy(
            f"COPY t TO STDOUT (FORMAT {format_}, HEADER {header})"
        ) as copy:
            data = b"".join(copy)
        ways(data, NOTES, format=format_, header=header).assert_rows(NOTE_ROWS)

    table = lake.table("id int", "out/", format="text", writable=True)
    assert "only be read" in db.error(f"INSERT INTO {table} VALUES (1)")


@pytest.mark.parametrize("delimiter", ["\t", "|"])
def test_commas_in_values_do_not_divide_the_format_text(db, lake, delimiter):
    lake.put("t/a", f"1{delimiter}{{7,8,9}}\n2{delimiter}{{4,5,6}}\n")
    table = lake.table("", "t/", format="text")
    assert db.rows(f"TABLE {table}") == [(1, "{7,8,9}"), (2, "{4,5,6}")]


def test_commas_in_values_do_not_divide_rows_without_a_header(ways):
    texts = {"a": "text", "b": "text"}
    for delimiter, values in [
        ("|", ["Doe, Jane", "Roe, Rich"]),
        ("|", ["Doe, Jane, Dr", "Roe, Rich, Mr"]),
        ("\t", ["a,b", "c,d"]),
        (";", ["2,5%", "3,5%"]),
        (",", ["x;y", "x;z"]),
        (",", ["x|y", "x|z"]),
        (", ", ["Bonn", "Ulm"]),
    ]:
        data = "".join(f"{i}{delimiter}{value}\n" for i, value in enumerate(values))
        expected = [(str(i), delimiter[1:] + value) for i, value in enumerate(values)]
        ways(data, texts, header=False).assert_rows(expected)
    readings = ways("1;21,5\n2;21,25\n", ID | {"n": "float8"})
    assert readings.inferred() == [(1, 21.5), (2, 21.25)]


def unloaded(*parts, suffix=""):
    objects = {f"t_{number:04}_part_00{suffix}": part for number, part in enumerate(parts)}
    entries = [{"url": f"s3://bucket/{key}"} for key in objects]
    return objects | {"t_manifest": json.dumps({"entries": entries}, indent=2)}


def test_redshift(db, lake, ways):
    parts = [
        '1|say "hi", ok|10000000000|2024-03-04 09:00:00.12+00|t|7\n',
        "",
        "2|a,dir\\|Infinity||f|\n3||1e-07|||1\n",
    ]
    ways(unloaded(*parts), EVENTS).assert_error('"header"', but="inferred")
    assert_events(ways(unloaded(*parts), EVENTS, header=False))
    assert ways(unloaded(*parts)).inferred_types() == EVENT_TYPES
    compressed = unloaded(*(gzip.compress(part.encode()) for part in parts), suffix=".gz")
    assert_events(ways(compressed, EVENTS, header=False, format="csv"))

    quotes = unloaded('1|"q"|1\n2|"q x|2\n')
    ways(quotes, NOTES, header=False).assert_error('"quote"')
    ways(quotes, NOTES, header=False, quote="").assert_rows([(1, '"q"', 1), (2, '"q x', 2)])

    def escaped(value, marks):
        return "".join("\\" * (c in marks) + c for c in str(value if value is not None else ""))

    rows = [row for row in NOTE_ROWS if row[1] != ""]
    data = "".join("|".join(escaped(v, "\\|\r\n") for v in row) + "\n" for row in rows)
    ways(unloaded(data), NOTES, format="text", null="").assert_rows(rows)

    for part, suffix in [('{"id":1}\n', ".json"), (parquet({"id": [1]}), ".parquet")]:
        found = ways(unloaded(part, suffix=suffix), ID, format=suffix[1:])
        found.assert_rows([(1,)])
        assert db.rows(f"SELECT dynframe.crawl('{lake.table('', found.location)}')") == []
    manifest = lake.url(found.location + "t_manifest")
    assert "entries" in db.value("SELECT dynframe.read('lake', %s)", [manifest])
    ways({"ship_manifest": "id\n1\n"}, ID).assert_rows([(1,)])


def test_arrow_polars_and_duckdb(ways, tmp_path):
    pa, pl, duckdb = map(pytest.importorskip, ["pyarrow", "polars", "duckdb"])
    rows = [(*row, 0.1, AT, True) for row in NOTE_ROWS]
    types = NOTES | {"x": "float8", "ts": "timestamptz", "ok": "bool"}
    table = pa.table(dict(zip(types, map(list, zip(*rows, strict=True)), strict=True)))
    pytest.importorskip("pyarrow.csv").write_csv(table, tmp_path / "arrow.csv")
    frame = pl.from_arrow(table)
    frame.write_csv(tmp_path / "polars.csv")
    frame.write_json(tmp_path / "polars.json")
    frame.write_parquet(tmp_path / "polars.parquet")
    with duckdb.connect() as connection:
        connection.register("t", table)
        for suffix in ["csv", "json", "parquet"]:
            connection.execute(f"COPY t TO '{tmp_path}/duckdb.{suffix}'")

    for file in tmp_path.iterdir():
        for way, found in ways({file.name: file.read_bytes()}, types).results().items():
            assert found == rows, (file.name, way)
