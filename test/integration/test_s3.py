"""The S3 client: addressing, signing, paging, and what it makes of a failing service."""

import email.utils
import json
import random
import re
import socket
import time
from datetime import UTC, datetime

import pytest

from support.proxy import Proxy, before, cut, reply, reset, s3_error, stall

ROWS = 20_000
NUMBERS = "n\n" + "".join(f"{n}\n" for n in range(ROWS))
SIZE = len(NUMBERS)
TOTAL = sum(range(ROWS))
EMPTY_PAGE = "<ListBucketResult><IsTruncated>true</IsTruncated>{}</ListBucketResult>"


@pytest.fixture
def query(s3):
    """A query whose answer is TOTAL, over one object."""
    s3.put("t/a.csv", NUMBERS)
    return f"SELECT sum(n) FROM {s3.table('n int', 't/', format='csv')}"


def put_large_object(s3):
    """Like `query`, but too large for one range."""
    s3.put("t/a.csv", "n,pad\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(ROWS)))
    return f"SELECT sum(n) FROM {s3.table('n int', 't/', format='csv')}"


def rewritten(pattern, replacement):
    """Forward a request, and change the head or body of the answer."""

    def fault(exchange):
        head, pieces = exchange.fetch()
        body = re.sub(pattern, replacement, b"".join(pieces))
        head = re.sub(rb"Content-Length: \d+", b"Content-Length: %d" % len(body), head)
        exchange.send(re.sub(pattern, replacement, head) + body)

    return fault


def signing_region(request):
    return request.headers["authorization"].split("/")[2]


def set_mapping(s3, **options):
    s3.db.execute(f"DROP USER MAPPING FOR CURRENT_USER SERVER {s3.server}")
    s3.db.create_user_mapping(s3.server, **options)


# Keys and listings


def test_awkward_keys(db, s3):
    names = ["a b", "a+b", "a%20b", "a%", "a&b=c", "a?b#c", "<a>'\"", "é日本", "a\tb", "a\\b", "~*"]
    keys = [f"t +é/{name}/{name}.csv" for name in names]
    for n, key in enumerate(keys):
        s3.put(key, f"n\n{n}\n")
    table = s3.table("n int, k text OPTIONS (metadata 'key')", "t +é/", format="csv")
    assert db.column(f"SELECT k FROM {table} ORDER BY n") == keys


def test_metadata_is_the_listed(db, s3):
    s3.put("t/a.csv", "n\n1\n")
    (listed,) = s3.client.list_objects_v2(Bucket=s3.bucket)["Contents"]
    table = s3.table(
        "n int, e text OPTIONS (metadata 'etag'), m timestamptz OPTIONS (metadata 'last_modified')",
        "t/",
    )
    expected = (1, listed["ETag"].strip('"'), listed["LastModified"])
    assert db.rows(f"SELECT * FROM {table}") == [expected]


def test_paging(db, s3, proxy):
    for n in range(1100):
        s3.put(f"t/{n}.csv", f"n\n{n}\n")
    table = s3.table("n int", "t/", format="csv")
    assert db.column(f"SELECT n FROM {table} ORDER BY n") == list(range(1100))
    assert any("continuation-token" in request.query for request in proxy.seen("LIST"))


def test_empty_truncated_pages_are_followed(db):
    last_page = (
        "<ListBucketResult><IsTruncated>false</IsTruncated>"
        "<Contents><Key>t/a.csv</Key><Size>4</Size></Contents></ListBucketResult>"
    )
    pages = {
        None: EMPTY_PAGE.format("<NextContinuationToken>a+/=</NextContinuationToken>"),
        "a+/=": EMPTY_PAGE.format("<NextContinuationToken>b</NextContinuationToken>"),
        "b": last_page,
    }

    def answer(exchange):
        reply(200, pages[exchange.current.query.get("continuation-token")])(exchange)

    with Proxy() as mock:
        mock.inject(answer, "LIST", times=None)
        mock.inject(reply(200, "n\n7\n"), "GET", times=None)
        db.create_user_mapping(db.create_server("mock", endpoint=mock.endpoint), anonymous=True)
        db.create_table("t", "n int", "mock", location="s3://b/t/", format="csv")
        assert db.column("SELECT n FROM t") == [7]


@pytest.mark.parametrize(
    ("body", "expected"),
    [(EMPTY_PAGE.format(""), "no new continuation token"), (" " * (17 << 20), "larger than 16 MB")],
    ids=["no token", "endless"],
)
def test_unusable_listing(db, proxy, query, body, expected):
    proxy.inject(reply(200, body), "LIST")
    assert expected in db.error(query).message


# Retries

PASSING_FAULTS = {
    "500": s3_error(500, "InternalError"),
    "502": reply(502, "<html>Bad gateway"),
    "503": s3_error(503, "SlowDown"),
    "429": reply(429),
    "timeout": s3_error(400, "RequestTimeout"),
    "cut": cut(20),
    "stall": stall(),
    "stall in body": stall(20),
}


@pytest.mark.parametrize("kind", ["LIST", "GET"])
@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_passing_fault_is_retried(db, proxy, query, kind, fault):
    db.set(stall_timeout="300ms")
    proxy.inject(PASSING_FAULTS[fault], kind, times=2)
    assert db.value(query) == TOTAL
    assert len(proxy.seen(kind)) >= 3


@pytest.mark.parametrize("body", ["", "<ListBucketResult><Conte", "<Error><Code>X</Code></Error>"])
def test_garbled_listing_is_retried(db, proxy, query, body):
    proxy.inject(reply(200, body), "LIST")
    assert db.value(query) == TOTAL


def test_every_attempt_is_counted(db, proxy, query):
    proxy.inject(s3_error(503, "SlowDown"), "LIST", times=1)
    proxy.inject(s3_error(503, "SlowDown"), "GET", times=2)
    scan = db.explain(query)
    assert scan["List Requests"] == len(proxy.seen("LIST"))
    assert (scan["Get Requests"], scan["Retries"], scan["Bytes Read"]) == (3, 3, SIZE)


def test_broken_body_is_resumed(db, proxy, query):
    proxy.inject(cut(1000), "GET", times=2)
    assert db.value(query) == TOTAL
    gets = proxy.seen("GET")
    assert [get.headers["range"] for get in gets] == [
        f"bytes={start}-{SIZE - 1}" for start in (0, 1000, 2000)
    ]
    assert len({get.headers["if-match"] for get in gets}) == 1


def test_slow_body_is_no_stall(db, proxy, query):
    def trickle(exchange):
        head, pieces = exchange.fetch()
        data = head + b"".join(pieces)
        for start in range(0, len(data), 4000):
            exchange.send(data[start : start + 4000])
            time.sleep(0.1)

    db.set(stall_timeout="2s")
    proxy.inject(trickle, "GET")
    assert db.value(query) == TOTAL
    assert len(proxy.seen("GET")) == 1


def test_a_fifth_of_requests_failing_changes_nothing(db, s3, proxy):
    for n in range(150):
        s3.put(f"t/d={n % 30}/{n}.csv", "n\n" + "".join(f"{n * i}\n" for i in range(200)))
    table = s3.table("n int, d int", "t/", format="csv", partition_by="d")
    queries = [f"SELECT * FROM {table}", f"SELECT * FROM {table} WHERE d IN (3, 17, 29)"]
    expected = [db.rows(query) for query in queries]
    assert [len(rows) for rows in expected] == [30_000, 3000]

    chance = random.Random(1)
    faults = [s3_error(500, "InternalError"), s3_error(503, "SlowDown"), reset(), cut(100)]
    proxy.inject(
        lambda exchange: chance.choice(faults)(exchange),
        lambda request: chance.random() < 0.2,
        times=None,
    )
    assert [db.rows(query) for query in queries] == expected
    assert db.explain(queries[0])["Retries"] > 0


@pytest.mark.parametrize(
    ("fault", "expected"), [("503", "HTTP 503 SlowDown"), ("stall", "nothing for 300 ms")]
)
def test_past_the_budget(db, s3, proxy, query, fault, expected):
    db.set(max_attempts=3, stall_timeout="300ms")
    proxy.inject(PASSING_FAULTS[fault], "GET", times=None)
    error = db.error(query)
    assert s3.url("t/a.csv") in error.message
    assert expected in error.detail
    assert proxy.endpoint in error.detail
    assert "3 attempts" in error.detail
    assert "dynframe.max_attempts" in error.hint
    assert len(proxy.seen("GET")) == 3

    proxy.clear()
    assert db.value(query) == TOTAL


@pytest.mark.parametrize("kind", ["LIST", "GET"])
@pytest.mark.parametrize("fault", ["stall", "503"])
def test_cancel_does_not_wait_for_the_server(db, proxy, query, kind, fault):
    db.set(stall_timeout="1h", max_attempts=100)
    proxy.inject(PASSING_FAULTS[fault], kind, times=None)
    db.execute("SET statement_timeout = '300ms'")
    assert db.error(query).sqlstate == "57014"

    proxy.clear()
    db.execute("RESET statement_timeout")
    assert db.value(query) == TOTAL


def test_backend_is_terminated_in_mid_request(db, tls_proxy, query):
    victim, killer = db.connect(), db.connect()
    terminate = f"SELECT pg_terminate_backend({victim.pid})"

    def terminate_and_stall(exchange):
        exchange.send_start(1000)
        killer.execute(terminate)
        stall()(exchange)

    tls_proxy.inject(terminate_and_stall, "GET")
    assert victim.error(query).sqlstate == "57P01"
    assert db.value(query) == TOTAL


# Exactly the listed bytes


@pytest.mark.parametrize("change", ["replace", "remove"])
def test_object_changed_after_listing(db, s3, proxy, query, change):
    actions = {
        "replace": lambda: s3.put("t/a.csv", NUMBERS.replace("1", "2")),
        "remove": lambda: s3.delete("t/a.csv"),
    }
    proxy.inject(cut(1000), "GET")
    proxy.inject(before(actions[change]), "GET")
    error = db.error(query)
    assert s3.url("t/a.csv") in error.message
    assert "changed or removed" in error.message


@pytest.mark.parametrize(
    "fault",
    [rewritten(rb'(?i)etag: "', b'ETag: "0'), rewritten(rb"/%d\r" % SIZE, b"/999999\r")],
    ids=["etag", "size"],
)
def test_server_that_ignores_if_match(db, proxy, query, fault):
    proxy.inject(fault, "GET")
    assert "changed or removed" in db.error(query).message


def test_server_that_ignores_range(db, s3, proxy, query):
    proxy.inject(cut(1000), "GET")
    proxy.inject(reply(200, NUMBERS), "GET")
    assert db.value(query) == TOTAL

    query = put_large_object(s3)
    whole = s3.client.get_object(Bucket=s3.bucket, Key="t/a.csv")["Body"].read()
    assert db.value(query) == TOTAL
    proxy.inject(reply(200, whole), "GET", times=None)
    assert "ignored the Range header" in db.error(query).message


@pytest.mark.parametrize(
    "content_range",
    [None, f"bytes 1-10/{SIZE}", f"bytes 0-4/{SIZE}", f"bytes 0-{SIZE - 1}/{SIZE}", "nonsense"],
)
def test_wrong_range_is_not_used(db, proxy, query, content_range):
    headers = {"Content-Range": content_range} if content_range else {}
    proxy.inject(reply(206, "n\n9999999\n", headers), "GET")
    assert db.value(query) == TOTAL


def test_chunked_body_that_overruns_its_range_is_not_used(db, proxy, query):
    answer = (
        f"HTTP/1.1 206 OK\r\nTransfer-Encoding: chunked\r\nContent-Range: bytes 0-5/{SIZE}\r\n\r\n"
        "4\r\nn\n9\n\r\n4\r\n999\n\r\n0\r\n\r\n"
    )
    proxy.inject(lambda exchange: exchange.send(answer.encode()), "GET")
    assert db.value(query) == TOTAL


def test_content_encoding_is_left_alone(db, s3, query):
    s3.client.put_object(Bucket=s3.bucket, Key="t/a.csv", Body=NUMBERS, ContentEncoding="gzip")
    assert db.value(query) == TOTAL


# Regions, clocks and connections

WRONG_REGION = {
    "header": s3_error(301, "PermanentRedirect", {"x-amz-bucket-region": "us-east-1"}),
    "body": reply(
        400, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>us-east-1</Region></Error>"
    ),
}


@pytest.mark.parametrize("answer", WRONG_REGION)
def test_region_is_found_and_remembered(db, s3, proxy, query, answer):
    def is_misdirected(request):
        return signing_region(request) != "us-east-1"

    db.execute(f"ALTER SERVER {s3.server} OPTIONS (SET region 'eu-west-1')")
    db.set(max_attempts=1)
    proxy.inject(WRONG_REGION[answer], is_misdirected, times=None)
    assert db.value(query) == TOTAL
    assert is_misdirected(proxy.requests[0])

    proxy.requests.clear()
    assert db.value(query) == TOTAL
    assert not any(map(is_misdirected, proxy.requests))


def test_endless_region_redirects_end(db, proxy, query):
    def redirect(exchange):
        region = signing_region(exchange.current) + "x"
        s3_error(301, "PermanentRedirect", {"x-amz-bucket-region": region})(exchange)

    proxy.inject(redirect, times=None)
    assert '"region"' in db.error(query).hint


def test_location_and_invalid_region_are_not_followed(db, proxy, query):
    with Proxy() as elsewhere:
        headers = {"Location": elsewhere.endpoint, "x-amz-bucket-region": "localhost/"}
        proxy.inject(reply(307, "", headers), times=None)
        assert "HTTP 307" in db.error(query).detail
        assert elsewhere.requests == []
        assert {signing_region(request) for request in proxy.requests} == {"us-east-1"}


def test_clock_skew_is_corrected(db, proxy, query):
    ahead = time.time() + 600  # still close enough for MinIO
    date = {"Date": email.utils.formatdate(ahead, usegmt=True)}
    proxy.inject(s3_error(403, "RequestTimeTooSkewed", date))
    assert db.value(query) == TOTAL
    signed = datetime.strptime(proxy.requests[-1].headers["x-amz-date"], "%Y%m%dT%H%M%SZ")
    assert signed.replace(tzinfo=UTC).timestamp() > ahead - 5


def test_connections_are_reused_and_limited(db, s3, proxy):
    for n in range(40):
        s3.put(f"t/{n}.csv", "n\n1\n")
    table = s3.table("n int", "t/", format="csv")
    db.set(max_requests=3)
    proxy.latency = 0.01
    for _ in range(3):
        assert db.value(f"SELECT sum(n) FROM {table}") == 40
    assert len({request.connection for request in proxy.requests}) in (2, 3)


@pytest.mark.parametrize("fault", [reset(), stall()], ids=["reset", "stall"])
def test_connections_that_died_while_idle(db, s3, proxy, fault):
    """As when a NAT gateway has forgotten them all, which shows only as each is used."""
    for n in range(64):
        s3.put(f"t/{n}.csv", f"n\n{n}\n")
    query = f"SELECT sum(n) FROM {s3.table('n int', 't/', format='csv')}"
    proxy.latency = 0.2
    assert db.value(query) == sum(range(64))
    idle = {request.connection for request in proxy.requests}
    assert len(idle) > 20

    proxy.latency = 0
    proxy.inject(fault, lambda request: request.connection in idle, times=None)
    db.execute("SET dynframe.max_attempts = 2; SET dynframe.stall_timeout = '1s'")
    assert db.value(query) == sum(range(64))


def test_virtual_style(db, s3):
    with Proxy() as mock:
        mock.inject(s3_error(404, "NoSuchBucket"), times=None)
        host = f"localhost:{mock.port}"  # libcurl keeps its subdomains on loopback
        s3.connect_through(f"http://{host}", url_style="virtual")
        for bucket, expected in [("b", (f"b.{host}", "/")), ("a.b", (host, "/a.b"))]:
            db.error(f"SELECT * FROM {s3.table('n int', f's3://{bucket}/t/', format='csv')}")
            assert (mock.requests[-1].headers["host"], mock.requests[-1].path) == expected


def test_tls(db, s3, tls_proxy, query):
    assert db.value(query) == TOTAL

    db.execute(f"ALTER SERVER {s3.server} OPTIONS (DROP ca_file)")
    error = db.error(query)
    assert "certificate" in error.message
    assert '"ca_file"' in error.hint

    s3.connect_through(f"https://localhost:{tls_proxy.port}", ca_file=tls_proxy.ca_file)
    assert "host name" in db.error(query).detail

    db.execute(f"ALTER SERVER {s3.server} OPTIONS (SET ca_file '/no/such.pem')")
    assert "/no/such.pem" in db.error(query)


# Who asks, and what they are told


def test_anonymous(db, s3, proxy, query):
    set_mapping(s3, anonymous=True)
    error = db.error(query)
    assert "access denied" in error.message
    assert "anonymous" in error.hint

    statement = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["s3:ListBucket", "s3:GetObject"],
        "Resource": [f"arn:aws:s3:::{s3.bucket}", f"arn:aws:s3:::{s3.bucket}/*"],
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    s3.client.put_bucket_policy(Bucket=s3.bucket, Policy=policy)
    assert db.value(query) == TOTAL
    assert not any("authorization" in request.headers for request in proxy.requests)


def test_requester_pays(db, s3, proxy, query):
    s3.connect_through(proxy.endpoint, requester_pays="true")
    assert db.value(query) == TOTAL
    assert {request.headers["x-amz-request-payer"] for request in proxy.requests} == {"requester"}


@pytest.mark.parametrize("option", ["access_key_id", "secret_access_key", "session_token"])
@pytest.mark.parametrize("value", ["hush-hush", "hush\r\nx-amz-evil: 1"])
def test_wrong_credentials(db, s3, proxy, query, option, value):
    right = {name: getattr(s3.minio, name) for name in ("access_key_id", "secret_access_key")}
    set_mapping(s3, **{**right, option: value})
    error = db.error(query)
    assert f'"{option}"' in error
    assert "hush" not in error
    assert not any("x-amz-evil" in request.headers for request in proxy.requests)


def test_quoted_token_is_not_shown(db, s3, proxy, query):
    set_mapping(s3, access_key_id="id", secret_access_key="key", session_token="hush" * 200)
    proxy.inject(reply(400, f"<Error><Code>Odd</Code><Message>{'hush' * 200}</Message></Error>"))
    error = db.error(query)
    assert "HTTP 400 Odd" in error.detail
    assert "hush" not in error


@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (403, "AccessDenied", "s3:GetObject"),
        (400, "ExpiredToken", '"session_token"'),
        (403, "InvalidObjectState", "Restore"),
    ],
)
def test_refusal_is_explained_and_not_retried(db, s3, proxy, query, status, code, remedy):
    proxy.inject(s3_error(status, code), "GET")
    error = db.error(query)
    assert s3.url("t/a.csv") in error.message
    assert code in error.detail
    assert remedy in error.hint


def test_wrong_bucket(db, s3):
    error = db.error(f"SELECT * FROM {s3.table('n int', 's3://no-such-bucket/t/', format='csv')}")
    assert "s3://no-such-bucket/" in error.message
    assert "bucket does not exist" in error.message


def test_wrong_key(db, s3, query):
    error = db.error(f"SELECT * FROM {s3.table('n int', 't/b.csv')}")
    assert s3.url("t/b.csv") in error


def test_endpoint_that_refuses_connections(db, s3, query):
    db.set(max_attempts=100)  # which would outlast the statement's time-out
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        s3.connect_through(endpoint)
        error = db.error(query)
    assert "could not connect" in error.message
    assert endpoint in error.detail
    assert '"endpoint"' in error.hint


def test_endpoint_that_is_not_s3(db, proxy, query):
    db.set(max_attempts=2)
    proxy.inject(reply(200, "<html>Welcome</html>"), times=None)
    assert '"endpoint"' in db.error(query).hint
