"""Joins on CSV, with key sets of several sizes and types."""

from collections.abc import Iterator

from bench.cases.common import TOTALS, events, pushdown_case, scaled, semi_query, totals
from bench.engines import Query
from bench.runner import Case


def cases(scale: float) -> Iterator[Case]:
    source = events("csv", scale)
    semi = semi_query(source)
    anti = Query(
        semi.tables,
        TOTALS + " FROM {events} e"
        " WHERE NOT EXISTS (SELECT 1 FROM {keys} k WHERE k.user_id = e.user_id)",
        lambda events, keys: totals(events.join(keys, on="user_id", how="anti")),
    )
    inner = Query(
        semi.tables,
        TOTALS + " FROM {events} JOIN {keys} USING (user_id)",
        lambda events, keys: totals(events.join(keys, on="user_id")),
    )
    overflow = semi_query(source, scaled(4_000_000, scale), "session_id")
    function = TOTALS + " FROM dynframe.semi_join(NULL::{events}, '{keys}', '{{user_id}}')"

    yield pushdown_case("keys/10", semi_query(source, 10))
    yield pushdown_case("keys/10k", semi)
    yield pushdown_case("keys/10m", semi_query(source, scaled(10_000_000, scale)))
    yield pushdown_case("keys/text", semi_query(source, column="session_id"))
    yield pushdown_case("keys/4m-text", overflow)
    yield pushdown_case("keys/anti", anti)
    yield pushdown_case("keys/inner", inner)
    yield pushdown_case("keys/function", semi, function)
