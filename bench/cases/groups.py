"""Few groups and very many."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from bench.cases.common import events, group_query, pushdown_case
from bench.datasets import Keys
from bench.engines import Query
from bench.runner import Case


def cases(scale: float) -> Iterator[Case]:
    source = events("csv", scale)
    # Summarised, so that sending a million rows to the client is not what is timed.
    by_user = Query(
        {"events": source},
        "SELECT count(*), sum(n * n), max(total)"
        " FROM (SELECT count(*) AS n, sum(amount) AS total FROM {events} GROUP BY user_id) users",
        lambda events: (
            events.group_by("user_id")
            .agg(n=pl.len(), total=pl.col("amount").sum())
            .select(pl.len(), (pl.col("n") * pl.col("n")).sum(), pl.col("total").max())
        ),
    )
    # The last digit of a key stands for a column of a dimension table.
    over_join = Query(
        {"events": source, "keys": Keys("json", "user_id", 10_000)},
        "SELECT k.user_id % 10, count(*), sum(amount)"
        " FROM {events} e JOIN {keys} k ON k.user_id = e.user_id GROUP BY 1",
        lambda events, keys: (
            events.join(keys, on="user_id")
            .group_by(pl.col("user_id") % 10)
            .agg(pl.len(), pl.col("amount").sum())
        ),
    )
    with_distinct = Query(
        {"events": source},
        "SELECT country, count(*), sum(amount), count(DISTINCT url) FROM {events} GROUP BY 1",
        lambda events: events.group_by("country").agg(
            pl.len(), pl.col("amount").sum(), pl.col("url").n_unique()
        ),
    )

    yield pushdown_case("groups/100", group_query(source))
    yield pushdown_case("groups/1m", by_user)
    yield pushdown_case(
        "groups/1m-parquet", replace(by_user, tables={"events": events("parquet", scale)})
    )
    yield pushdown_case("groups/join", over_join)
    yield pushdown_case("groups/distinct", with_distinct)
