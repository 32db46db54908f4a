"""Few groups and very many, on CSV."""

from collections.abc import Iterator

import polars as pl

from bench.cases.common import events, group_query, pushdown_case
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

    yield pushdown_case("groups/100", group_query(source))
    yield pushdown_case("groups/1m", by_user)
