"""The demo runs, and shows the right rows."""

import re
import subprocess

import pytest

from support.servers import ROOT


@pytest.mark.parametrize("options", [[], ["--s3"]], ids=["folder", "s3"])
def test_demo(options, request):
    if options:
        request.getfixturevalue("minio")  # skips where there is none
    output = subprocess.check_output([ROOT / "scripts" / "demo", *options], text=True)

    loaded = re.findall(r"^ +(\d) \|.*\| (2024-\S+)$", output, re.MULTILINE)
    assert loaded == [("5", "2024-03-03"), ("6", "2024-03-03"), ("7", "2024-03-03")]
    assert "Objects Read: 2" in output
    users = re.findall(r"^ +(100\d) \|", output, re.MULTILINE)
    assert users == ["1002", "1004", "1001", "1003"]
    assert "Rows Removed by Key Filter: 2" in output
    tags = re.findall(r"^ (e\d) \|.*\| *(\w*)$", output, re.MULTILINE)
    assert tags == [("e1", "web"), ("e1", "prod"), ("e1", ""), ("e2", ""), ("e3", "archive")]
    days = re.findall(r'"day": "(\d+)", "year": "2024", "month": "(\d+)"', output)
    assert days == [("15", "01"), ("16", "01"), ("01", "02")]
    actions = re.findall(r"^ (\w+) +\| (2024-01-\d\d \S+)$", output, re.MULTILINE)
    assert actions == [("PutObject", "2024-01-16 01:30:11"), ("CreateUser", "2024-01-16 08:02:45")]
    runs = re.findall(r"objects \| row_count \n.*\n +(\d+) \| +(\d+)$", output, re.MULTILINE)
    assert runs == [("2", "3"), ("1", "1"), ("0", "0")]
