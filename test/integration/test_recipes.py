"""The SQL of docs/recipes.md and docs/from-glue.md, with local folders for their buckets."""

import gzip
import json
import re
from datetime import timedelta
from decimal import Decimal

from support.servers import ROOT


def page(lake, name):
    return (ROOT / "docs" / name).read_text().replace("s3://", lake.url())


def sql_blocks(text):
    return re.findall(r"```sql\n(.*?)```", text, re.DOTALL)


def recipe(lake, title):
    sections = page(lake, "recipes.md").split("\n## ")
    (section,) = (section for section in sections if section.startswith(title))
    return sql_blocks(section)


def test_cloudtrail(db, lake):
    setup, load, merge = recipe(lake, "CloudTrail")
    today = db.value("SELECT current_date")
    yesterday = today - timedelta(days=1)

    def deliver(name, folder_day, event_day, **fields):
        record = {"eventID": name, "eventTime": f"{event_day}T23:59:00Z", **fields}
        lake.put(
            f"logs/AWSLogs/012345678901/CloudTrail/eu-west-1/{folder_day:%Y/%m/%d}/{name}.json.gz",
            gzip.compress(json.dumps({"Records": [record]}).encode()),
        )

    lake.put(f"logs/AWSLogs/012345678901/CloudTrail-Digest/eu-west-1/{today:%Y/%m/%d}/x.json", "{}")
    deliver("old", today - timedelta(days=9), today - timedelta(days=9))
    deliver("a", yesterday, yesterday, userIdentity={"arn": "ann"}, requestParameters={"k": [1]})
    db.execute(setup)
    db.execute(load)
    deliver("b", today, yesterday, errorCode="AccessDenied", requestParameters=None)
    db.execute(load)
    db.execute(load)

    events = "SELECT event_id, principal, error_code, request, account, d FROM events ORDER BY 1"
    expected = [
        ("a", "ann", None, {"k": [1]}, "012345678901", yesterday),
        ("b", None, "AccessDenied", None, "012345678901", yesterday),
    ]
    files = "SELECT partition_values ->> 'd', objects FROM dynframe.partitions('events')"
    assert db.rows(events) == expected
    assert db.rows(files) == [(str(yesterday), 2)]
    db.execute(merge)
    assert db.rows(events) == expected
    assert db.rows(files) == [(str(yesterday), 1)]


def test_vendor(db, lake, postgres):
    setup, load, rejects = recipe(lake, "A vendor")
    load = load.replace('"shop"', f'"{postgres.schema}"')

    def deliver(day, *lines):
        lake.put(f"vendor/prices_202403{day:02}.csv", "\r\n".join(lines).encode("cp1252"))

    deliver(4, "SKU;Name;Price", "A;Café table;1249,50", "B;Stool;20", "C;Lamp;5")
    db.execute(setup)
    db.execute(load)
    deliver(5, "Price;Colour;sku;Name", "21,5;red;B;Stool", "n/a;blue;A;Table", "7;green;D;Mat")
    deliver(6, "SKU;Price;Colour", "D;8;grey")
    db.execute(load)
    deliver(7, "SKU;Name;Price", "C;Lamp;6")
    db.execute(load)

    assert postgres.remote.rows('SELECT sku, name, price, "Colour" FROM prices ORDER BY 1') == [
        ("A", "Café table", Decimal("1249.50"), None),
        ("B", "Stool", Decimal("21.50"), "red"),
        ("C", "Lamp", 6, None),
        ("D", None, 8, "grey"),
    ]
    assert db.rows(rejects) == [(3, "price", "n/a;blue;A;Table")]


def test_clickstream(db, lake):
    setup, load, backfill = recipe(lake, "A clickstream")
    days = (4, 5, 11, 12)
    for day in days:
        clicks = ({"user_id": user, "device": {"os": "ios"}} for user in (1, 2, 3, None))
        lake.put(f"web/clicks/d=2024-02-{day:02}/a.json", "\n".join(map(json.dumps, clicks)))

    def users_by_day():
        return db.rows(
            "SELECT extract(day FROM d), array_agg(user_id ORDER BY user_id) FROM clicks"
            " WHERE os = 'ios' GROUP BY 1 ORDER BY 1"
        )

    lake.put("web/blacklist.csv", "user_id\n1\n")
    db.execute(setup)
    db.execute(load)
    assert users_by_day() == [(day, [2, 3, None]) for day in days]

    lake.put("web/blacklist.csv", "user_id\n2\n")
    db.execute(backfill)
    db.execute(load)
    old, new = [2, 3, None], [1, 3, None]
    assert users_by_day() == [(4, old), (5, new), (11, new), (12, old)]


def test_glue_idioms(db, lake):
    order = {"id": 1, "user_id": 2, "to": {"zip": 501}, "items": [{"cost": 3}], "payload": "[]"}
    lake.put("b/orders/d=2024-03-04/a.json", json.dumps(order))
    text = page(lake, "from-glue.md")
    for statement in sql_blocks(text) + re.findall(r"\| `([^`]+;)`", text):
        db.execute(statement)

    assert db.column('SELECT "items.val.cost" FROM root_items') == [3]
    assert db.column("SELECT id FROM output") == [1, 1]  # by the INSERT, and by the job
