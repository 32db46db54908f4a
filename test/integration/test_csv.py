"""CSV through SQL: files as people save them, the options, and bad input."""

import csv
import datetime
import io
import json
import random
from decimal import Decimal

import pytest

COLUMNS = "id int, city text, price numeric, day date"
HEADER = "id,city,price,day"
LINE = "1,Köln,2.5,2024-03-04"
FILE = f"{HEADER}\n{LINE}\n"
ROW = (1, "Köln", Decimal("2.5"), datetime.date(2024, 3, 4))
RECORD = {"id": "1", "city": "Köln", "price": "2.5", "day": "2024-03-04"}


@pytest.fixture
def table(lake):
    """Make a table over one object."""

    def make(data, columns=COLUMNS, **options):
        return lake.table(columns, lake.put("t/a.csv", data), **options)

    return make


@pytest.fixture
def records(db, lake):
    def read(data, **options):
        location = lake.put("t/a.csv", data)
        return db.column(
            "SELECT * FROM dynframe.read('lake', %s, %s)", (location, json.dumps(options))
        )

    return read


def test_what_only_named_columns_can_pass_over(rows):
    assert rows(f"note,{HEADER},note\nx,{LINE},y\n") == [ROW]
    assert rows("Report,Sales\nDay,Monday\n\n" + FILE) == [ROW]


def test_a_header_that_looks_like_a_row(db, lake, records):
    data = "name,2023\nAnn,7\n"
    assert '"header"' in db.error("SELECT dynframe.read('lake', %s)", [lake.put("a", data)]).hint
    assert records(data, header=True) == [{"name": "Ann", "2023": "7"}]
    assert records("a,b,2023\n1,2,3\n") == [{"a": "1", "b": "2", "2023": "3"}]


def test_hints_name_less_usual_causes(db, lake, error):
    assert "MySQL" in error(FILE.replace("2024-03-04", "0000-00-00")).hint
    for data in ("[id],[city]\n1,Bonn\n", "{id},{city}\n1,Bonn\n"):
        read = "SELECT dynframe.read('lake', %s)"
        assert '"format"' in db.error(read, [lake.put("a", data)]).hint


def test_decimal_comma_is_never_guessed(rows, error):
    data = "id;city;price;day\n1;Köln;2,5;2024-03-04\n"
    assert "decimal_separator" in error(data)
    assert rows(data, decimal_separator=",") == [ROW]
    assert "1,234" in error(FILE.replace("2.5", '"1,234"'))


@pytest.mark.parametrize("encoding", ["WINDOWS-1252", "UTF-16", "UTF-16LE", "UTF-16BE"])
def test_other_encodings(rows, error, encoding):
    data = FILE.encode(encoding)
    assert '"encoding"' in error(data).hint
    assert rows(data, encoding=encoding) == [ROW]


def test_the_mark_of_utf8_overrules_the_encoding(rows):
    assert rows(FILE.encode("utf-8-sig"), encoding="WIN1252") == [ROW]


def test_utf16_is_not_ignored_row_by_row(error):
    assert '"encoding"' in error(FILE.encode("UTF-16"), header=False, on_error="ignore").hint


def test_invalid_header_text(error):
    assert '"encoding"' in error("größe\n1\n".encode("latin1"), '"größe" int').hint


def test_quote_inside_an_unquoted_field(rows):
    data = 'id,item\n1,5" nail\n2,"a,b"\n3,2" x 4"\n'
    assert rows(data, "id int, item text") == [(1, '5" nail'), (2, "a,b"), (3, '2" x 4"')]


BAD_LINES = {
    b"2,Bonn,1": "too few fields: 3 instead of 4",
    b"2,Bonn,1,2024-01-01,x": "too many fields: 5 instead of 4",
    b"2,Bonn,1,2024-01-01,": "too many fields: 5 instead of 4",
    b'2,"Bonn"er,1,2024-01-01': "text follows a closing quote",
    b"2,B\x00nn,1,2024-01-01": "invalid byte 0x00",
    b"2,B\xf6nn,1,2024-01-01": "invalid byte 0xf6",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_bad_row_names_its_object_and_line(db, table, line_end):
    above = f'Title\n\n{HEADER}\n1,"two\nlines",1,2024-01-01\n\n'.replace("\n", line_end)
    for line, reason in BAD_LINES.items():
        name = table(above.encode() + line + f"{line_end}{LINE}".encode())
        message = db.error(f"SELECT count(*) FROM {name}")
        assert reason in message and "t/a.csv" in message and "line 7" in message.lower()


def test_bad_rows_can_be_ignored(db, rows):
    data = FILE.encode() + b"".join(line + f"\n{LINE}\n".encode() for line in BAD_LINES)
    assert rows(data, on_error="ignore") == [ROW] * (1 + len(BAD_LINES))

    rejected = db.rows("SELECT line, reason, raw FROM dynframe.rejected_rows() ORDER BY line")
    assert [line for line, _, _ in rejected] == [3, 5, 7, 9, 11, 13]
    assert all(part in row[1] for part, row in zip(BAD_LINES.values(), rejected, strict=True))
    assert rejected[0][2] == "2,Bonn,1"


@pytest.mark.parametrize("on_error", ["stop", "ignore"])
def test_unclosed_quote_cannot_swallow_the_object(error, on_error):
    message = error(f'{FILE}2,"Bonn,1,2024-01-01\n{LINE}\n', on_error=on_error)
    assert "never closed" in message and "t/a.csv" in message and "line 3" in message.lower()
    assert "never closed in the header" in error('id,"x\n1,a\n', "id int", on_error=on_error)


def test_unclosed_quote_on_the_last_line(rows, error):
    data = f'{FILE}2,"Bo'
    assert "never closed" in error(data)
    assert rows(data, on_error="ignore") == [ROW]


def test_each_object_has_its_own_header(db, lake):
    lake.put("t/a.csv", "\ufefflo,hi\n1,9\n")
    lake.put("t/b.csv", "\ufeffhi;lo\n8;2\n")
    lake.put("t/c.csv", "lo,hi")
    lake.put("t/d.csv", "\r\n\n")
    assert db.rows(f"SELECT * FROM {lake.table('lo int, hi int', 't/')}") == [(1, 9), (2, 8)]


def test_exact_name_comes_first(rows):
    assert rows("TAG,Tag,tag\n1,2,3\n", 'tag int, "Tag" int, "tAg" int') == [(3, 2, 1)]
    assert rows("tag\n1\n", 'tag int, "Tag" int', missing_columns="null") == [(1, None)]


@pytest.mark.parametrize("header", ["id,id", "ID,Id"])
def test_repeated_name_is_ambiguous(rows, error, header):
    assert 'more than one field named "id"' in error(f"{header}\n1,2\n", "id int")
    assert rows(f"{header}\n1,2\n", "a int, b int", header="skip") == [(1, 2)]


def test_missing_column(rows, error):
    message = error("id,town\n1,Bonn\n", "id int, city text")
    assert '"city"' in message.message and "missing_columns" in message.hint
    assert "id,town" in message.detail
    assert rows("id,town\n1,Bonn\n", "id int, city text", missing_columns="null") == [(1, None)]


@pytest.mark.parametrize("data", ["a,b\n1,2\n", "1,Bonn\n", "1,Bonn\n2,city\n3,Ulm\n"])
def test_no_column_found(error, data):
    message = error(data, "id int, city text", missing_columns="null", on_error="ignore")
    assert "none of the table's columns" in message


def test_later_line_does_not_displace_the_header(rows):
    data = "a,x\n1,2\na,b\n3,4\n"
    expected = [("1", None), ("a", None), ("3", None)]
    assert rows(data, "a text, b text", missing_columns="null") == expected


def test_by_position(rows, error):
    assert rows(f"a,b,c,d\n{LINE}\n", header="skip") == [ROW]
    assert rows(f",,,\n{LINE}\n", header="skip") == [ROW]
    assert rows(f"a,b,c,d\n{LINE}\n".replace(",", ";"), header="skip") == [ROW]
    assert rows(f"{LINE}\n{LINE}", header=False) == [ROW, ROW]
    assert '"delimiter"' in error(LINE.replace(",", "^"), header=False).hint
    bars = f"x|y\n{LINE}\n".replace(",", "|")
    assert rows(bars, header=False, on_error="ignore") == [ROW]
    assert rows("1|a,b\n2|c\n", "n int, s text", header=False) == [(1, "a,b"), (2, "c")]


def test_by_position_with_a_trailing_delimiter(rows, error):
    options = {"header": False, "delimiter": "|"}
    assert rows("1|a|\n2||\n", "n int, s text", **options) == [(1, "a"), (2, None)]
    assert "too many" in error("1|a|\n2|b\n", "n int, s text", **options)
    assert "too many" in error("1|a|\n" * 50 + "2|b|c\n", "n int, s text", **options)


def test_by_position_with_fewer_columns(rows, error):
    assert "too few" in error("1\n2\n", "a int, b int", header=False)
    expected = [(1, None), (2, None)]
    assert rows("1\n2\n", "a int, b int", header=False, missing_columns="null") == expected


def test_only_stored_columns_have_a_position(db, lake):
    lake.put("t/k=7/a.csv", "1,2\n")
    columns = "gone int, k int, a int, n bigint OPTIONS (metadata 'row_number'), b int"
    name = lake.table(columns, "t/", header=False)
    db.execute(f"ALTER FOREIGN TABLE {name} DROP gone")
    assert db.rows(f"SELECT * FROM {name}") == [(7, 1, 1, 2)]


def test_null_and_empty(rows):
    data = 'n,s\n1,\n2,""\n3,NULL\n4,\\N\n5,"\\N"\n'
    assert [s for (s,) in rows(data, "s text")] == [None, "", "NULL", "\\N", "\\N"]
    assert [s for (s,) in rows(data, "s text", null="\\N")] == ["", "", "NULL", None, "\\N"]


@pytest.mark.parametrize("text", ["x", 'x""y'])
def test_quoted_empty_is_null_where_no_value_is_empty(rows, error, text):
    data = f'n,d,j,s,b,t\n"","","","","","{text}"\n'
    columns = "n int, d date, j jsonb, s text, b bytea"
    assert rows(data, columns) == [(None, None, None, "", b"")]
    assert "integer" in error(data, "n int", null="NA")


def test_spaces_are_data_unless_the_header_has_them_too(rows):
    columns = "a text, b text, c text"
    assert rows("a, b,c\n x, y, \n", columns) == [(" x", " y", " ")]
    assert rows("a, b, c\n x,  y, \n", columns) == [(" x", " y", None)]


def test_empty_line_is_a_row_only_if_null_is_set(rows):
    data = 's\na\n\n""\n'
    assert rows(data, "s text") == [("a",), ("",)]
    assert rows(data, "s text", null="") == [("a",), (None,), ("",)]
    assert rows("a,b\n,\n\n", "a text, b text", null="") == [(None, None)]


def test_one_column_keeps_other_delimiters(rows, records):
    data = "tags\na;b\nc;d\n"
    assert rows(data, "tags text") == [("a;b",), ("c;d",)]
    assert records(data) == [{"tags": "a;b"}, {"tags": "c;d"}]


def test_tabs_outweigh_commas_in_values(records):
    row = {"c1": "1", "c2": "Elm St, Bonn, DE"}
    assert records("1\tElm St, Bonn, DE\n" * 2, header=False) == [row] * 2
    assert records('1,"a\tb",\t007\n' * 2, header=False)[0]["c2"] == "a\tb"


def test_given_delimiter_is_not_second_guessed(rows, error):
    assert rows(FILE.replace(",", "\x01"), delimiter="\x01") == [ROW]
    assert "none of the table's columns" in error(FILE, delimiter=";")


def test_quote_and_escape(rows):
    assert rows("s\n'a,''b'''\n\"c\"\n", "s text", quote="'") == [("a,'b'",), ('"c"',)]
    data = 's\n"a\\"b"\n"dir\\\\"\n"c\\d"\ndir\\\n'
    assert rows(data, "s text", escape="\\") == [('a"b',), ("dir\\",), ("c\\d",), ("dir\\",)]


def test_path_names_a_field(rows):
    paths = ["Unit Price", "device.os", "$.n", "n"]
    columns = ", ".join(f"c{i} text OPTIONS (path '{path}')" for i, path in enumerate(paths))
    assert rows("n,device.os,unit price\n1,2,3\n", columns) == [("3", "2", "1", "1")]


def test_json_and_array_columns_take_the_text(rows):
    data = 'j,a\n"{""k"": [1]}","{1,2}"\n7,\n'
    assert rows(data, "j jsonb, a int[]") == [({"k": [1]}, [1, 2]), (7, None)]


def test_whole_record(rows, records):
    whole = "r jsonb OPTIONS (path '$')"
    assert rows(FILE, f"id int, {whole}") == [(1, RECORD)]
    assert rows("1,x\n", f"{whole}, a int, b text", header=False) == [
        ({"c1": "1", "c2": "x"}, 1, "x")
    ]
    assert records('1;"a\n""b"\n2;\n', header="false") == [
        {"c1": "1", "c2": 'a\n"b'},
        {"c1": "2", "c2": None},
    ]


def test_whole_record_loses_no_value(records):
    expected = {"c1": "1", "a": "2", "a_3_": "3", "a_3": "4", "A": "5"}
    assert records(",a,a,a_3,A\n1,2,3,4,5\n") == [expected]


def test_corpus(db, corpora, lake):
    files = sorted((corpora / "csv" / "csvs").glob("*.csv"))
    assert files
    for file in files:
        expected = json.loads((corpora / "csv" / "json" / f"{file.stem}.json").read_text())
        location = lake.put(file.name, file.read_bytes())
        assert db.column("SELECT dynframe.read('lake', %s)", (location,)) == expected, file.name


@pytest.mark.parametrize("threads", [1, 4])
def test_quoted_line_ends_across_chunks(db, table, threads):
    count = 500_000
    data = "id,note\n" + "".join(f'{n},"x\n7,y"\n' for n in range(1, count + 1))
    db.set(threads=threads)
    query = "SELECT note, count(*), sum(id) FROM {} GROUP BY note"
    assert db.rows(query.format(table(data, "id int, note text"))) == [
        ("x\n7,y", count, count * (count + 1) // 2)
    ]
    message = db.error(query.format(table(data + "1\n", "id int, note text")))
    assert f"line {2 * count + 2}" in message.lower()


@pytest.mark.parametrize("seed", range(4))
def test_what_python_writes(rows, seed):
    rng = random.Random(seed)
    width = rng.choice([2, 5, 200])
    values = [
        tuple("".join(rng.choices('ab é",;\n\r\\', k=rng.randint(1, 12))) for _ in range(width))
        for _ in range(60_000 // width)
    ]
    text = io.StringIO()
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL][seed % 2]
    writer = csv.writer(text, delimiter=",;"[seed // 2], quoting=quoting)
    writer.writerows([[f"c{i}" for i in range(width)], *values])
    assert rows(text.getvalue(), ", ".join(f"c{i} text" for i in range(width))) == values


def test_long_field(db, table):
    name = table('id,s\n1,"' + 'x""\n' * 3_000_000 + '"\n2,y\n', "id int, s text")
    assert db.rows(f"SELECT id, length(s) FROM {name}") == [(1, 9_000_000), (2, 1)]


def test_limits(rows, error):
    header = "id," + ",".join(f"c{i}" for i in range(99_999))
    assert rows(f"{header}\n1{',' * 99_999}\n", "id int") == [(1,)]
    assert "more than 100000 fields" in error(f"{header},x\n", "id int")
    assert "more than 100000 fields" in error(f"id\n1{',' * 200_000}\n", "id int")
    assert "within 4 MB" in error("id," + "x" * 5_000_000 + "\n1,2\n", "id int")
