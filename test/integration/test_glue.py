"""The Glue Catalog: registering what is written, and reading what is registered."""

import json
import random
from datetime import date
from decimal import Decimal

import pytest

from support.account import Account
from support.glue import glue_error, on
from support.mangle import mangle
from support.proxy import reply, reset, stall

HIVE = "org.apache.hadoop.hive."
TEXT = "org.apache.hadoop.mapred.TextInputFormat"
PLAIN_CSV = HIVE + "serde2.lazy.LazySimpleSerDe"
NULL = "__HIVE_DEFAULT_PARTITION__"


@pytest.fixture
def registered(s3, glue):
    """Make a writable table that registers itself as `t`."""

    def make(columns="n int, p int", location="t/", **options):
        defaults = {"format": "json", "partition_by": "p", "writable": True, "glue_table": "t"}
        return s3.table(
            columns, location, **{"glue_database": glue.database, **defaults, **options}
        )

    return make


@pytest.fixture
def catalogued(db, glue):
    """Make a table over one of the catalog."""

    def make(name="t", columns="", **options):
        return db.create_table(
            f"from_{name}", columns, "s3", glue_database=glue.database, glue_table=name, **options
        )

    return make


def fields(text):
    return [
        dict(zip(("Name", "Type"), item.split(), strict=True)) for item in text.split("; ") if item
    ]


def descriptor(location, columns="n int", serde=PLAIN_CSV, reader=TEXT, **parameters):
    return {
        "Location": location,
        "Columns": fields(columns),
        "InputFormat": reader,
        "OutputFormat": HIVE + "ql.io.HiveIgnoreKeyTextOutputFormat",
        "SerdeInfo": {"SerializationLibrary": serde, "Parameters": parameters},
    }


def define(glue, name, storage, keys="", **members):
    table = {"Name": name, "TableType": "EXTERNAL_TABLE", "PartitionKeys": fields(keys)}
    glue.call("CreateTable", TableInput={**table, "StorageDescriptor": storage, **members})


def add_partition(glue, values, storage):
    partition = {"Values": values, "StorageDescriptor": storage}
    glue.call("CreatePartition", TableName="t", PartitionInput=partition)


def types(table):
    return [column["Type"] for column in table["StorageDescriptor"]["Columns"]]


def test_a_commit_registers_and_a_rollback_does_not(db, s3, glue, registered, catalogued):
    t = registered("n int, d date, p text", partition_by="d,p", glue_table="T")
    db.execute(f"BEGIN; INSERT INTO {t} VALUES (0, '2020-01-01', 'x'); ROLLBACK")
    assert glue.call("GetTables")["TableList"] == []

    db.execute(f"INSERT INTO {t} VALUES (1, '2024-01-05', 'a/%2F\"é'), (2, '2024-01-06', NULL)")
    db.execute(f"INSERT INTO {t} VALUES (3, '2024-01-06', NULL)")
    assert glue.partitions("t") == {
        ("2024-01-05", 'a/%2F"é'): s3.url("t/d=2024-01-05/p=a%2F%252F%22é/"),
        ("2024-01-06", NULL): s3.url(f"t/d=2024-01-06/p={NULL}/"),
    }
    assert db.rows(f"SELECT * FROM {catalogued()}") == db.rows(f"SELECT * FROM {t}")
    assert db.notices == []


@pytest.mark.parametrize(
    ("format", "serde", "expected"),
    [
        ("parquet", "ParquetHiveSerDe", "timestamp array<int> struct<a:string> binary"),
        ("json", "JsonSerDe", "string array<int> struct<a:string> string"),
        ("csv", "OpenCSVSerde", None),
    ],
)
def test_descriptors(db, glue, registered, catalogued, format, serde, expected):
    db.execute("CREATE TYPE pair AS (a text)")
    columns = '"N" numeric(9,2), s text, at timestamptz, l int[], r pair, b bytea'
    t = registered(columns, "t", format=format, partition_by=None)
    db.execute(f"INSERT INTO {t} VALUES (1.5, 'a,\"b', now(), '{{1,2}}', '(x)', 'y')")

    table = glue.table("t")
    assert table["StorageDescriptor"]["SerdeInfo"]["SerializationLibrary"].endswith(serde)
    assert table["PartitionKeys"] == []
    assert types(table) == (
        f"decimal(9,2) string {expected}".split() if expected else ["string"] * 6
    )
    assert db.rows(f"SELECT n::numeric, s, l::int[] FROM {catalogued()}") == [
        (Decimal("1.5"), 'a,"b', [1, 2])
    ]


def test_csv_without_text_keeps_its_types(db, glue, registered, catalogued):
    t = registered("n int, d date, p int", format="csv", delimiter="|", compression="gzip")
    db.execute(f"INSERT INTO {t} VALUES (NULL, '2024-01-05', 1)")
    assert types(glue.table("t")) == ["int", "date"]
    assert db.rows(f"SELECT * FROM {catalogued()}") == [(None, date(2024, 1, 5), 1)]


def test_batches_and_deletes(db, s3, glue, registered):
    t = registered()
    db.execute(f"INSERT INTO {t} SELECT i, i FROM generate_series(1, 105) i")
    assert len(glue.bodies("BatchCreatePartition")) == 2
    db.execute(f"DELETE FROM {t} WHERE p > 70")
    assert set(glue.partitions("t")) == {(str(i),) for i in range(1, 71)}


def test_only_emptied_partitions_are_dropped(db, s3, glue, registered):
    t = registered("n int, p int, k text OPTIONS (metadata 'key')")
    db.execute(f"INSERT INTO {t} VALUES (1, 1), (2, 2), (3, 3)")
    s3.put("t/p=1/more.json", '{"n": 1}')
    s3.put("t/p=2/_SUCCESS", "done")
    glue.call("DeletePartition", TableName="t", PartitionValues=["3"])
    add_partition(glue, ["3"], descriptor(s3.url("moved/")))
    db.execute(f"DELETE FROM {t} WHERE k LIKE '%part-%'")
    assert set(glue.partitions("t")) == {("1",), ("3",)}

    db.execute(
        f"BEGIN; INSERT INTO {t} VALUES (4, 4); TRUNCATE {t}; INSERT INTO {t} VALUES (1, 1); END"
    )
    assert set(glue.partitions("t")) == {("1",), ("3",)}


def test_a_write_during_a_drop_stays_registered(db, s3, glue, registered):
    t = registered()
    db.execute(f"INSERT INTO {t} VALUES (1, 1)")
    glue.inject(glue.after(lambda: s3.put("t/p=1/late.json", "{}")), on("BatchDeletePartition"))
    db.execute(f"TRUNCATE {t}")
    assert len(glue.bodies("BatchDeletePartition")) == 1
    assert set(glue.partitions("t")) == {("1",)}


def item_error(code):
    error = {"PartitionValues": ["1"], "ErrorDetail": {"ErrorCode": code, "ErrorMessage": "No."}}
    return reply(200, json.dumps({"Errors": [error]}))


def test_passing_failures_are_retried(db, glue, registered):
    for fault in glue_error("ThrottlingException"), item_error("InternalServiceException"), reset():
        glue.inject(fault, on("BatchCreatePartition"))
    glue.inject(glue_error("ConcurrentModificationException"), on("BatchCreatePartition"))
    glue.inject(glue_error("ResourceNotReadyException"), on("GetTable"))
    glue.inject(reply(200, '{"Table": {'), on("GetTable"))
    glue.inject(reply(200, '{"UnprocessedKeys": [{"Values": ["1"]}]}'), on("BatchGetPartition"))
    t = registered()
    db.execute(f"INSERT INTO {t} VALUES (1, 1), (2, 2)")
    db.execute(f"DELETE FROM {t} WHERE p = 1")
    assert set(glue.partitions("t")) == {("2",)}
    assert db.notices == []


@pytest.mark.parametrize(
    ("body", "header"),
    [
        ("", "EntityNotFoundException:http://internal.example.com/a#b"),
        ('{"__type": "a.b#EntityNotFoundException:http://internal.example.com/"}', None),
        ('{"code": "EntityNotFoundException"}', None),
    ],
)
def test_every_place_of_an_errors_code(db, glue, registered, body, header):
    headers = {"X-Amzn-ErrorType": header} if header else {}
    glue.inject(reply(400, body, headers), on("GetTable"))
    db.execute(f"INSERT INTO {registered()} VALUES (1, 1)")
    assert set(glue.partitions("t")) == {("1",)}


def test_a_page_may_lack_its_list(db, glue, registered, catalogued):
    db.execute(f"INSERT INTO {registered()} VALUES (1, 1)")
    t = catalogued()
    glue.inject(reply(200, '{"NextToken": "1"}'), on("GetPartitions"))
    assert db.rows(f"TABLE {t}") == [(1, 1)]


def test_a_partition_that_is_registered_elsewhere(db, s3, glue, registered):
    t = registered()
    db.execute(f"INSERT INTO {t} VALUES (0, 0), (1, 1)")
    add_partition(glue, ["99"], descriptor(s3.url("moved/")))
    glue.page_size = 1
    error = db.error(f"INSERT INTO {t} SELECT i, i FROM generate_series(0, 110) i")
    assert s3.url("t/p=99/") in error.message
    assert s3.url("moved/") in error.detail
    assert (len(s3.objects()), s3.leftovers()) == (2, [])

    s3.put("t/p=99/a.json", "{}")
    db.execute(f"SELECT dynframe.sync_catalog('{t}')")
    assert db.notices.pop().message == error.message


def test_types_must_read_back(db, s3, glue, registered):
    cases = [
        ("parquet", "int", "BIGINT", True),
        ("parquet", "bigint", "int", False),
        ("parquet", "int", "string", False),
        ("parquet", "int", "double", False),
        ("parquet", "real", "double", True),
        ("parquet", "text", "varchar(10)", True),
        ("parquet", "text", "date", False),
        ("parquet", "numeric(5,2)", "decimal(9, 3)", True),
        ("parquet", "numeric(5,2)", "decimal(5,3)", False),
        ("parquet", "numeric(5,2)", "decimal", False),
        ("parquet", "pair[]", "array<struct<b:string,c:map<int,int>,a:bigint>>", True),
        ("parquet", "pair[]", "array<struct<b:string,a:smallint>>", False),
        ("parquet", "int[]", "int", False),
        ("json", "pair", "map<string,string>", True),
        ("json", "jsonb", "struct<a:int>", True),
        ("json", "int", "string", True),
        ("json", "int", "double", True),
        ("json", "float8", "bigint", False),
        ("csv", "bigint, s text", "bigint", True),
        ("csv", "bigint, s text", "int", False),
    ]
    db.execute("CREATE TYPE pair AS (a int, b text)")
    for i, (format, ours, theirs, fits) in enumerate(cases):
        t = registered(f"p int, n {ours}", f"t{i}/", format=format, glue_table=f"t{i}")
        sync = f"SELECT dynframe.sync_catalog('{t}')"
        db.execute(sync)
        table = glue.table(f"t{i}")
        table["StorageDescriptor"]["Columns"][0]["Type"] = theirs
        glue.call("UpdateTable", TableInput=table)
        if fits:
            db.execute(sync)
        else:
            assert f'"n" has type {theirs},' in db.error(f"INSERT INTO {t} VALUES (1)").detail


def test_mangled_types(db, glue, registered, catalogued):
    """A table is written only if they fit, and read whatever they are."""
    rng = random.Random(1)
    sound = ["array<struct<a:decimal(9,3),b:array<bigint>>>", "array<map<string,double>>"]
    mangled = [mangle(rng, sound) for _ in range(100)]
    mangled += [sound[0][:length] for length in range(1, len(sound[0]), 2)]
    mangled += ["array<" * 10_000, "array<struct<a:decimal(" + "9" * 30 + ",-1),b:>>", ">,<", "é("]
    db.execute("CREATE TYPE pair AS (a numeric(5,2), b int[])")
    t = registered("n pair[], p int")
    sync = f"SELECT dynframe.sync_catalog('{t}')"
    db.execute(sync)
    table = glue.table("t")
    refused = 0
    for text in mangled:
        table["StorageDescriptor"]["Columns"][0]["Type"] = text
        glue.call("UpdateTable", TableInput=table)
        if error := db.attempt(sync):
            assert error.detail.startswith('Its column "n" has type'), (text, error)
            refused += 1
    assert 0 < refused < len(mangled)

    mangled += [mangle(rng, ["decimal(12,2)", "array<decimal(38,0)>"]) for _ in range(100)]
    columns = [{"Name": f"n{i}", "Type": text} for i, text in enumerate(mangled)]
    define(glue, "wide", table["StorageDescriptor"] | {"Columns": columns})
    assert len(db.execute(f"SELECT * FROM {catalogued('wide')} LIMIT 0").description) == len(
        mangled
    )


def test_hive_has_no_struct_without_fields(db, glue, registered):
    db.execute("CREATE TYPE nothing AS ()")
    t = registered("p int, n nothing", "t/", format="json")
    assert "no fields" in db.error(f"INSERT INTO {t} VALUES (1)").detail


@pytest.mark.parametrize(
    ("members", "keys", "problem"),
    [({"BucketColumns": ["n"], "NumberOfBuckets": 4}, "p int", "bucketed"), ({}, "p date", '"p"')],
)
def test_buckets_and_keys_must_fit(db, s3, glue, registered, members, keys, problem):
    storage = descriptor(s3.url("t/"), "n int", "org.openx.data.jsonserde.JsonSerDe")
    define(glue, "t", storage | members, keys)
    assert problem in db.error(f"INSERT INTO {registered()} VALUES (1, 1)").detail


@pytest.mark.parametrize(
    ("reader", "parameter"),
    [
        (TEXT, "dots.in.keys"),
        (HIVE + "ql.io.parquet.MapredParquetInputFormat", "parquet.column.index.access"),
    ],
)
def test_a_serde_that_finds_columns_otherwise(db, s3, glue, catalogued, reader, parameter):
    define(
        glue, "t", descriptor(s3.url("t/"), "n int", "a.JsonSerDe", reader, **{parameter: "TRUE"})
    )
    assert "Its SerDe ma" in db.error(f"TABLE {catalogued(columns='n int')}").detail


def test_a_name_that_glue_would_refuse(db, glue, registered):
    t = registered('"a\nb" int, p int')
    assert "control character" in db.error(f"INSERT INTO {t} VALUES (1, 1)").detail


def test_the_next_use_finishes_a_registration(db, glue, registered):
    t = registered("n int, p text")
    glue.inject(item_error("ResourceNumberLimitExceededException"), on("BatchCreatePartition"))
    db.execute(f"INSERT INTO {t} VALUES (1, 'a b'), (2, 'c')")
    assert "not yet published: Glue BatchCreatePartition failed" in db.notices.pop()
    assert db.connect().column(f"SELECT n FROM {t}") == [1, 2]
    assert set(glue.partitions("t")) == {("a b",), ("c",)}

    glue.inject(glue_error("AccessDeniedException"), on("BatchDeletePartition"))
    db.execute(f"DELETE FROM {t} WHERE p = 'c'")
    assert "access denied" in db.notices.pop()
    assert db.column(f"SELECT n FROM {t}") == [1]
    assert set(glue.partitions("t")) == {("a b",)}
    assert db.rows("TABLE dynframe.unpublished_commits") == []


def test_faults_are_found_before_anything_is_written(db, s3, glue, registered):
    def error(**options):
        return db.error(f"INSERT INTO {registered(**options)} VALUES (1, 1)")

    assert (
        error(glue_database="none").message
        == 'Glue GetDatabase failed for database "none": not found'
    )
    define(glue, "t", descriptor(s3.url("t/"), "m int"), "p int")
    assert "has another location" in error(location="other/")
    assert "has other partition keys" in error(partition_by="n")
    assert "another format" in error()
    assert "other columns" in error(format="csv", header=False, delimiter="\x01")
    assert "quotes" in error(columns="m text, p int", format="csv", header=False, delimiter="\x01")

    secret = s3.minio.secret_access_key
    glue.inject(glue_error("AccessDeniedException", f"Not with {secret}"))
    denied = error()
    assert denied.message == f'Glue GetTable failed for table "{glue.database}.t": access denied'
    assert denied.sqlstate == "42501" and secret not in denied

    glue.inject(stall())
    db.execute("SET statement_timeout = 500")
    assert error().sqlstate == "57014"
    assert s3.objects() == s3.leftovers() == []


def test_options_are_checked(db, glue):
    def error(options):
        return db.error(
            f"CREATE FOREIGN TABLE t (n int) SERVER s3 OPTIONS (glue_table 't'{options})"
        )

    assert "need each other" in error("")
    assert '"writable" needs "location"' in error(", glue_database 'd', writable 'true'")
    assert "needs a location in S3" in error(", glue_database 'd', location '/data/'")


def test_a_role_is_assumed(db, s3, glue, registered):
    with Account(s3.minio) as account:
        key = account.add_key("user")
        account.trust["role"] = ("user", None)
        s3.connect_through(account.s3.endpoint, sts_endpoint=account.sts.endpoint)
        db.execute("DROP USER MAPPING FOR CURRENT_USER SERVER s3")
        db.create_user_mapping("s3", role_arn="role", **key.options)

        def trust_latest():
            latest = list(account.keys.values())[-1]
            glue.secrets = {latest.id: latest.secret}

        glue.inject(glue_error("ExpiredTokenException"))
        glue.inject(glue.after(trust_latest))
        db.execute(f"INSERT INTO {registered()} VALUES (1, 1)")
        assert len(account.sts.requests) == 2
    assert set(glue.partitions("t")) == {("1",)}


def test_sync_catalog(db, s3, glue, registered):
    for folder in "2024/01/05/m=01", "2024/01/06/m=01", "2024/01/06/m=2":
        s3.put(f"t/{folder}/a.json", "{}")
    t = registered("n int, d date, m int", "t/{d:yyyy/MM/dd}/", partition_by="m", writable=None)
    assert db.value(f"SELECT dynframe.sync_catalog('{t}', 'latest')") == 2
    assert set(glue.partitions("t")) == {("2024-01-06", "01"), ("2024-01-06", "2")}
    for _ in range(2):
        assert db.value(f"SELECT dynframe.sync_catalog('{t}')") == 3
    assert glue.partitions("t")["2024-01-05", "01"] == s3.url("t/2024/01/05/m=01/")
    assert glue.table("t")["StorageDescriptor"]["Location"] == s3.url("t/")
    assert glue.bodies("UpdateTable") == []

    assert "Valid values" in db.error(f"SELECT dynframe.sync_catalog('{t}', 'some')")
    undeclared = registered("n int, m int", partition_by=None, glue_table="u")
    assert "partition_by" in db.error(f"SELECT dynframe.sync_catalog('{undeclared}')")
    s3.put("v/day_1.json", "{}")
    named = registered("n int, p int", "v/day_{p}.json", partition_by=None, glue_table="v")
    assert "must be a folder" in db.error(f"SELECT dynframe.sync_catalog('{named}')")
    db.execute(f"CREATE ROLE reader; GRANT SELECT ON {t} TO reader; SET ROLE reader")
    assert db.error(f"SELECT dynframe.sync_catalog('{t}')").message.endswith(f"table {t}")


def test_new_columns_are_added_and_the_rest_is_kept(db, s3, glue, registered):
    storage = descriptor(s3.url("t/"), "n bigint", "org.openx.data.jsonserde.JsonSerDe", a="b")
    define(glue, "t", storage, "p string", Description="Ours", Parameters={"team": "x"})
    glue.inject(glue.after(lambda: glue.versions.update(["t"])), on("UpdateTable"))
    db.execute(f"SELECT dynframe.sync_catalog('{registered('n int, s text, p int')}')")

    table = glue.table("t")
    assert len(glue.bodies("UpdateTable")) == 2
    assert table["StorageDescriptor"] == {**storage, "Columns": fields("n bigint; s string")}
    assert (table["Description"], table["Parameters"]) == ("Ours", {"team": "x"})


def test_import(db, s3, glue):
    glue.page_size = 2
    columns = "id bigint; xmin decimal(5,2); tags array<varchar(3)>; who struct<a:int>"
    define(glue, "a'b", descriptor(s3.url("a/"), columns, "org.openx.data.jsonserde.JsonSerDe"))
    s3.put("a/1", '{"id": 1, "xmin": 2.5, "tags": ["x"], "who": {"a": 1}}')
    header = {"skip.header.line.count": "1"}
    define(glue, "plain", descriptor(s3.url("p"), "s string; n int"), Parameters=header)
    s3.put("p/1", 'x\x01y\n"a\x01\\N\n')
    define(glue, "orc", descriptor(s3.url("o/"), reader=HIVE + "ql.io.orc.OrcInputFormat"))
    define(glue, "iceberg", descriptor(s3.url("i/")), Parameters={"table_type": "ICEBERG"})
    define(glue, "local", descriptor("/data/"))

    def imported(schema, clause=""):
        db.execute(f"CREATE SCHEMA {schema}")
        db.execute(f"IMPORT FOREIGN SCHEMA {glue.database} {clause} FROM SERVER s3 INTO {schema}")
        return set(
            db.column(f"SELECT relname FROM pg_class WHERE relnamespace = '{schema}'::regnamespace")
        )

    assert imported("some_", "LIMIT TO (plain)") == {"plain"}
    assert imported("others", "EXCEPT (plain, orc, iceberg, local)") == {"a'b"}
    assert db.notices == []
    assert imported("every") == {"a'b", "plain"}
    assert len(db.notices) == 3
    assert db.rows('TABLE every."a\'b"') == [(1, Decimal("2.50"), ["x"], {"a": 1})]
    assert db.rows("TABLE every.plain") == [('"a', None)]
    assert 'database "none"' in db.error("IMPORT FOREIGN SCHEMA none FROM SERVER s3 INTO every")


@pytest.fixture
def scattered(s3, glue):
    """The catalog's table `t`, with partitions in and out of its location."""
    define(glue, "t", descriptor(s3.url("t/")), "d date; h int; s string")
    for n, folder in enumerate(["t/h=9", "_old/n=7/", "t/b/", "a/"], 1):
        s3.put(f"{folder.rstrip('/')}/data", f"{n}\n")
        s3.put(f"{folder.rstrip('/')}/_hidden", "0\n")
        values = [f"2024-01-0{n}", str(n * 5), ["a", "it's", "B", NULL][n - 1]]
        add_partition(glue, values, descriptor(s3.url(folder)))
    s3.put("t/d=2024-01-09/h=1/s=x/data", "99\n")
    glue.page_size = 3


@pytest.mark.parametrize("columns", ["", "n int, d date, h int, s text"])
def test_conditions_become_the_expression(db, glue, scattered, catalogued, columns):
    t = catalogued(columns=columns)
    many = ", ".join(map(str, range(10, 900)))
    for condition, expression, expected in [
        ("true", None, [1, 2, 3, 4]),
        ("d >= '2024-01-02' AND h < 20", "d >= '2024-01-02' AND h < 20", [2, 3]),
        ("h IN (5, 10) OR s = 'B'", "h IN (5, 10) OR s = 'B'", [1, 2, 3]),
        ("h = 5 OR n = 2", None, [1, 2]),
        ("h = 7", "h = 7", []),
        ("s = 'it''s'", None, [2]),
        ("s IS NULL", None, [4]),
        (f"h IN ({many})", None, [2, 3, 4]),
    ]:
        glue.clear()
        assert db.column(f"SELECT n FROM {t} WHERE {condition} ORDER BY n") == expected
        assert {body.get("Expression") for body in glue.bodies("GetPartitions")} == {expression}

    glue.inject(glue_error("InvalidInputException"), on("GetPartitions"))
    assert db.explain(f"SELECT n FROM {t} WHERE h = 10")["List Requests"] == 1
    assert db.column(f"SELECT h FROM {t} ORDER BY d DESC LIMIT 3") == [20, 15, 10]
    assert db.rows(f"SELECT h > 5, sum(n) FROM {t} GROUP BY 1 ORDER BY 1") == [
        (False, 1),
        (True, 9),
    ]
    assert db.value(f"SELECT dynframe.latest_partition('{t}')") == "2024-01-04"
    assert db.value(f"SELECT count(*) FROM dynframe.objects('{t}')") == 8
    db.execute(f"ANALYZE {t}")

    glue.clear()
    db.execute(f"EXPLAIN SELECT * FROM {t}")
    assert glue.requests == []


def test_a_partition_in_another_bucket(db, s3, proxy, glue, scattered, catalogued):
    other = f"{s3.bucket}-other"
    s3.client.create_bucket(Bucket=other)
    for n in range(3):
        s3.client.put_object(Bucket=other, Key=f"t/b/{n}", Body=b"100\n")
    add_partition(glue, ["2024-01-05", "25", "z"], descriptor(f"s3://{other}/t/b/"))
    t = catalogued(columns="n int, d date, h int, s text, k text OPTIONS (metadata 'key')")
    assert db.rows(f"SELECT n, k FROM {t} WHERE h IN (15, 25) ORDER BY h, k") == [
        (3, "t/b/data"),
        *((100, f"s3://{other}/t/b/{n}") for n in range(3)),
    ]
    assert db.column(f"SELECT h FROM {t} WHERE k = 't/b/data'") == [15]

    s3.client.put_object(Bucket=other, Key="t/b/bad", Body=b"x\n")
    assert f'"s3://{other}/t/b/bad"' in db.error(f"SELECT n FROM {t}")
    db.execute(f"ALTER SERVER s3 OPTIONS (ADD allowed_locations '{s3.url()}')")
    proxy.clear()
    assert "is not allowed" in db.error(f"SELECT n FROM {t}")
    assert proxy.requests == []


def test_records_can_be_described_and_relationalized(db, s3, glue, registered, catalogued):
    db.execute(f"INSERT INTO {registered('l int[], p int')} VALUES ('{{1,2}}', 7)")
    t = catalogued()
    assert db.rows(f"SELECT * FROM dynframe.describe('{t}')") != []
    db.execute(f"SELECT dynframe.relationalize('{t}', 'flat')")
    assert db.column("SELECT p FROM flat") == [7]


def test_a_job_reads_new_partitions(db, s3, glue, scattered, catalogued):
    db.execute("CREATE TABLE seen (n int, h int)")
    command = "INSERT INTO seen SELECT n, h FROM new_rows"
    run = f"SELECT dynframe.run_job('j', '{catalogued()}', '{command}')"
    db.execute(run)
    s3.put("z/data", "5\n")
    add_partition(glue, ["2024-01-05", "25", "z"], descriptor(s3.url("z/")))
    db.execute(run)
    assert db.rows("TABLE seen ORDER BY n") == [(n, n * 5) for n in range(1, 6)]


def test_every_location_is_checked(db, s3, lake, glue, scattered, catalogued):
    t = catalogued()
    for h, storage in enumerate(
        [
            descriptor(lake.put("x/data", "1\n").removesuffix("data")),
            descriptor(s3.url("t/b/deeper/")),
            descriptor(s3.url("t/c/"), **{"field.delim": ","}),
        ],
        1,
    ):
        add_partition(glue, ["2024-02-01", str(h), "x"], storage)
    assert "not in S3" in db.error(f"SELECT * FROM {t} WHERE h = 1")
    assert "contains it" in db.error(f"SELECT * FROM {t} WHERE h IN (2, 15)")
    assert "format differs" in db.error(f"SELECT * FROM {t} WHERE h = 3")

    db.execute(f"ALTER SERVER s3 OPTIONS (ADD allowed_locations '{s3.url('t/')}')")
    assert db.column(f"SELECT n FROM {t} WHERE h % 10 = 5 ORDER BY n") == [1, 3]
    assert f'"{s3.url("a/")}" is not allowed' in db.error(f"SELECT * FROM {t} WHERE h = 20")
    define(glue, "outside", descriptor(s3.url("a/")))
    assert "is not allowed" in db.error(f"TABLE {catalogued('outside')}")
    define(glue, "local", descriptor(lake.url("x/")))
    assert "not in S3" in db.error(f"TABLE {catalogued('local', 'n int')}")


def test_a_table_must_agree_with_the_catalog(db, s3, glue, catalogued):
    define(glue, "t", descriptor(s3.url("t/"), "a int; b int"))
    assert "not in its place" in db.error(f"TABLE {catalogued('t', 'b int, a int')}")
    define(glue, "u", descriptor(s3.url("u/")), "p int")
    assert "differs" in db.error(f"TABLE {catalogued('u', 'n int, p int', partition_by='n')}")
    define(glue, "v", descriptor(s3.url("v/")), "p int")
    assert "no data objects" in db.error(f"TABLE {catalogued('v')}")


def test_the_keys_keep_their_order_whatever_the_location(db, s3, glue, catalogued):
    define(glue, "t", descriptor(s3.url("b=2/t/")), "a int; b int")
    s3.put("b=2/t/x/data", "0\n")
    add_partition(glue, ["1", "2"], descriptor(s3.url("b=2/t/x/")))
    t = catalogued(columns="n int, a int, b int")
    assert db.rows(f"SELECT a, b FROM {t} WHERE a = 1") == [(1, 2)]


@pytest.mark.parametrize(("location", "keys"), [("t/{a}/{b}/", ""), ("t/", "a,b,c int")])
def test_the_catalog_cannot_spell_a_layout(db, s3, glue, catalogued, location, keys):
    define(glue, "t", descriptor(s3.url(location)), keys)
    t = catalogued(columns="n int, a int, b int, c int")
    assert "cannot read Glue table" in db.error(f"SELECT * FROM {t} WHERE b = 1 AND c = 1")


def test_a_date_under_a_string_key_is_registered_once(db, s3, glue, registered):
    storage = descriptor(s3.url("t/"), serde="org.openx.data.jsonserde.JsonSerDe")
    define(glue, "t", storage, "d string")
    s3.put("t/d=20240105/a.json", "{}")
    add_partition(glue, ["20240105"], {**storage, "Location": s3.url("t/d=20240105/")})
    t = registered("n int, d date", partition_by="d")
    db.execute(f"SELECT dynframe.sync_catalog('{t}')")
    assert set(glue.partitions("t")) == {("20240105",)}
    db.execute(f"TRUNCATE {t}")
    assert glue.partitions("t") == {}


def test_two_folders_cannot_be_one_partition(db, s3, glue, registered):
    for folder in "2024-01-05", "2024-01-06", "20240105":
        s3.put(f"t/d={folder}/a.json", "{}")
    t = registered("n int, d date", partition_by="d")
    assert "the same partition" in db.error(f"SELECT dynframe.sync_catalog('{t}')")
    assert glue.bodies("CreateTable") == []


@pytest.mark.parametrize("parameters", [{"quoteChar": "'"}, {"serialization.encoding": "LATIN1"}])
def test_csv_is_not_added_to_another_dialect(db, s3, glue, registered, parameters):
    serde = HIVE + "serde2.OpenCSVSerde"
    define(glue, "t", descriptor(s3.url("t/"), "s string", serde, **parameters), "p int")
    t = registered("s text, p int", format="csv", header=False)
    assert "does not fit" in db.error(f"INSERT INTO {t} VALUES ('é,b', 1)")


def test_csv_is_registered_only_as_its_headers_have_it(db, s3, glue, registered, catalogued):
    def sync(columns, **options):
        return f"SELECT dynframe.sync_catalog('{registered(columns, format='csv', **options)}')"

    assert db.value(sync("a text, p int", location="none/", glue_table="empty")) == 0
    s3.put("t/p=1/a.csv", "B;a\nx;y\n")
    assert '"delimiter"' in db.error(sync("b text, a text, p int")).hint
    assert "order" in db.error(sync("a text, b text, p int", delimiter=";")).hint
    db.execute(sync("b text, a text, p int", delimiter=";"))
    assert db.rows(f"SELECT a, b FROM {catalogued()}") == [("y", "x")]


def test_nothing_is_written_behind_a_transaction_log(db, s3, glue, registered):
    storage = descriptor(s3.url("t/"), serde="org.openx.data.jsonserde.JsonSerDe")
    define(glue, "t", storage, "p int", Parameters={"table_type": "delta"})
    assert "Delta Lake" in db.error(f"INSERT INTO {registered()} VALUES (1, 1)")


def test_a_crawl_knows_the_catalogs_format(db, scattered, catalogued):
    t = catalogued()
    assert db.rows(f"SELECT * FROM dynframe.crawl('{t}')") == []
    assert db.value(f"SELECT sum(n) FROM {t}") == 10
    db.execute(f"SELECT dynframe.relationalize('{t}', 'flat')")
    assert db.rows("SELECT sum(n), sum(h) FROM flat") == [(10, 50)]
