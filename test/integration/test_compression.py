"""Compressed objects: known by their bytes, read to their end, and refused if damaged."""

import bz2
import gzip
import lzma
import random

import pytest


def zstd(data):
    return pytest.importorskip("pyarrow").compress(data, "zstd", asbytes=True)


@pytest.fixture(params=[gzip.compress, zstd, bz2.compress], ids=["gzip", "zstd", "bzip2"])
def compress(request):
    return request.param


def numbered_lines(count):
    """Lines that compress poorly, so that an object takes several requests."""
    rng = random.Random(1)
    return b"id,noise\n" + b"".join(b"%d,%x\n" % (n, rng.getrandbits(200)) for n in range(count))


def ids(lake, location="t/", **options):
    return f"SELECT id FROM {lake.table('id int', location, **options)}"


def test_members_run_together(db, lake, compress):
    lake.put("t/a.csv.gz", compress(b"id\n1\n2") + compress(b"") + compress(b"3\n4\n"))
    assert db.column(ids(lake)) == [1, 23, 4]


def test_name_does_not_matter(db, lake, compress):
    lake.put("t/a.csv", compress(b"id\n1\n"))
    lake.put("t/b.csv.gz", b"id\n2\n")
    lake.put("t/c", compress(b"\xef\xbb\xbfid\n3\n"))
    lake.put("t/d", compress(b'{"id": 4}'))
    assert db.column(ids(lake)) == [1, 2, 3, 4]


def test_nothing_compressed(db, lake, compress):
    lake.put("t/a.csv.gz", compress(b""))
    lake.put("t/b.json.gz", compress(b""))
    lake.put("t/c.json", '{"id":1}')
    assert db.column(ids(lake)) == [1]


def test_skippable_zstd_frames(db, lake):
    skippable = b"\x50\x2a\x4d\x18\x03\0\0\0abc"
    lake.put("t/a.csv.zst", skippable + zstd(b"id\n1\n") + skippable + zstd(b"2\n") + skippable)
    assert db.column(ids(lake)) == [1, 2]


def test_large_object(db, store, compress):
    data = numbered_lines(20_000)
    store.put("t/a.csv", compress(data) + compress(data.partition(b"\n")[2]) * 19)
    assert db.column(ids(store)) == list(range(20_000)) * 20


def test_with_an_encoding(db, lake, compress):
    lake.put("t/a.csv", compress(("city\n" + "Köln😀\n" * 100_000).encode("utf-16")))
    name = lake.table("city text", "t/", encoding="UTF-16")
    assert db.rows(f"SELECT city, count(*) FROM {name} GROUP BY 1") == [("Köln😀", 100_000)]


@pytest.mark.parametrize("on_error", ["stop", "ignore"])
def test_cut_off(db, lake, compress, on_error):
    whole = compress(numbered_lines(30_000))
    for length in [len(whole) * 9 // 10, len(whole) - 1]:
        lake.put("t/a.csv.gz", whole[:length])
        message = db.error(ids(lake, on_error=on_error))
        assert "cut off" in message and "t/a.csv.gz" in message and "line " in message.lower()


def test_trailing_bytes(db, lake, compress):
    lake.put("t/a.csv", compress(b"id\n1\n") + b"2\n")
    assert "unexpected bytes after the end" in db.error(ids(lake))


def test_wrong_gzip_checksum(db, lake):
    stored = gzip.compress(b"id\n1234\n", compresslevel=0)
    lake.put("t/a.csv.gz", stored.replace(b"1234", b"1235"))
    assert "wrong checksum" in db.error(ids(lake))


def test_other_compression_is_named(db, lake):
    lake.put("t/a.csv.xz", lzma.compress(b"id\n1\n"))
    assert "xz compression is not supported" in db.error(ids(lake))


def test_endless_record_is_refused(db, lake):
    lake.put("t/a.csv.gz", gzip.compress(b'id\n1\n"') + gzip.compress(b"x" * 2**20) * 2000)
    message = db.error(ids(lake))
    assert "larger than 64 MB" in message and "line 3" in message.lower()
