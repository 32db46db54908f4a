"""The files of apache/parquet-testing, which come from many writers, read as pyarrow reads them."""

import pytest

from support.parquet import check_file, pa, pq
from support.servers import ROOT

FILES = sorted((ROOT.parent / "shared" / "corpora" / "parquet").glob("*.parquet"))

# What pyarrow refuses or misreads.
KNOWN = {
    "incorrect_map_schema": {
        "my_map": pa.array(
            [{"parent": "another", "name": "report"}], pa.map_(pa.string(), pa.string())
        )
    },
    "int96_from_spark": {
        "a": pa.array(
            [
                1704141296123456,
                1704070800000000,
                253402225200000000,
                1735599600000000,
                None,
                9089380393200000000,
            ],
            pa.timestamp("us"),
        )
    },
}


def test_corpus_is_there(corpora):
    assert len(FILES) >= 46


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file_equals_pyarrows_reading(lake, path):
    lake.put(path.name, path.read_bytes())
    table = pa.table(KNOWN[path.stem]) if path.stem in KNOWN else pq.ParquetFile(path).read()
    check_file(lake, path.name, table)
