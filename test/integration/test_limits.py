"""Input past a limit is refused in every way of reading it, and takes little memory first."""

import gzip
import io
import struct

import pytest

from support.columns import columns
from support.servers import SANITIZED
from support.ways import Ways

MB = 1 << 20


def swollen(start, unit, megabytes=4000, end=b""):
    """A few megabytes of gzip."""
    middle = gzip.compress(unit * (MB // len(unit)))
    return gzip.compress(start) + middle * megabytes + gzip.compress(end)


@pytest.fixture
def ways(db, lake):
    """Fails the test if the backend ever grows by 512 MB, sanitizers' quarantine included."""
    db.set(threads=2)
    before = db.peak_megabytes()

    def make(name, data):
        lake.put(name, data)
        return Ways(lake, name, {"id": "int"})

    yield make
    assert SANITIZED or db.peak_megabytes() - before < 512


def test_csv(ways):
    unclosed = ways("a.csv", swollen(b'id,s\n1,"x', b"2,abc\n"))
    unclosed.assert_error("larger than 64 MB", "never closed")
    ways("b.csv", swollen(b'id,"s', b"2,abc\n")).assert_error("within 4 MB", "never closed")
    ways("c.csv", swollen(b"", b"\n")).assert_error("within 4 MB")
    ways("d.csv", "id\n1" + "," * 200_000 + "\n").assert_error("more than 100000 fields")


def test_json(ways):
    ways("a.json", swollen(b'{"id":"', b"abc")).assert_error("larger than 64 MB")
    ways("b.json", swollen(b"", b"[")).assert_error("more than 1000 levels")
    deep = ways("c.json", '{"id":1}\n{"id":1,"a":' + "[" * 2000 + "]" * 2000 + "}\n")
    deep.assert_error("1000 levels")
    deep.options["on_error"] = "ignore"
    deep.assert_rows([(1,)])

    keys = ways("d.json", "".join(f'{{"id":1,"k{i}":1}}\n' for i in range(100_001)))
    keys.assert_error("more than", but="declared read")


def test_a_record_of_millions_of_values(db, lake, ways):
    table = lake.table("id int", lake.put("a.json", swollen(b'{"id":1,"a":[', b"1,", 16, b"1]}")))
    made = db.column("SELECT row_count FROM dynframe.relationalize(%s, 't')", [table])
    assert made == [1, 8 * MB + 1]


def test_names(db, lake, ways):
    name = gzip.compress(b"k" * MB)
    records = (gzip.compress(b'{"%d' % i) + name + gzip.compress(b'":1}\n') for i in range(2000))
    table = lake.table("r json OPTIONS (path '$')", lake.put("a.json", b"".join(records)))
    assert "64 MB of different keys" in db.error(f"SELECT dynframe.describe('{table}')")

    # Every whole record has all of the header.
    location = lake.put("a.csv", "k" * MB + "\n" + "1\n" * 100_000)
    assert db.value("SELECT dynframe.read('lake', %s) LIMIT 1", [location]) == {"k" * MB: "1"}


def test_the_most_columns(db, lake, ways):
    def saved(count):
        return ",".join(f"{'n' * 70}{i}" for i in range(count)) + "\n" + ",".join("1" * count)

    assert len(columns(db, lake.table("", lake.put("a.csv", saved(1600))))) == 1600
    ways("b.csv", "id," + saved(1600) + ",1").assert_error("more than 1600", but="declared read")


def test_parquet(ways):
    pa, pq = map(pytest.importorskip, ["pyarrow", "pyarrow.parquet"])

    def written(columns):
        file = io.BytesIO()
        pq.write_table(pa.table(columns), file, store_schema=False)
        return file.getvalue()

    lying = written({"id": [1]})[:-8] + struct.pack("<I", 2**31 - 1) + b"PAR1"
    ways("a.parquet", lying).assert_error("corrupt", "a.parquet")
    deep = pa.array([1])
    for _ in range(201):
        deep = pa.StructArray.from_arrays([deep], ["f"])
    ways("b.parquet", written({"id": [1], "deep": deep})).assert_error("200")
