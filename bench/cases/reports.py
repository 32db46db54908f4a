"""What reports and data checks ask of the events, beyond sums by a column."""

from collections.abc import Callable, Iterator

import polars as pl

from bench.cases.common import events, query_case
from bench.engines import Query
from bench.runner import Case

AMOUNT, COUNTRY, KIND, URL, USER = map(
    pl.col, ["amount", "country", "event_type", "url", "user_id"]
)
REAL = AMOUNT.cast(pl.Float64)


def rollup(events: pl.LazyFrame) -> pl.LazyFrame:
    finest = events.group_by(COUNTRY, KIND).agg(AMOUNT.sum()).collect(engine="streaming").lazy()
    coarser = [finest.group_by(COUNTRY).agg(AMOUNT.sum()), finest.select(AMOUNT.sum())]
    return pl.concat([finest, *coarser], how="diagonal")


QUERIES: dict[str, tuple[str, Callable[..., pl.LazyFrame]]] = {
    "rollup": (
        "SELECT country, event_type, sum(amount) FROM {events}"
        " GROUP BY ROLLUP (country, event_type)",
        rollup,
    ),
    "percentile": (
        "SELECT country, percentile_cont(0.95) WITHIN GROUP (ORDER BY amount::float8)"
        " FROM {events} GROUP BY 1",
        lambda events: events.group_by(COUNTRY).agg(REAL.quantile(0.95, "linear")),
    ),
    "stddev": (
        "SELECT country, stddev(amount) FROM {events} GROUP BY 1",
        lambda events: events.group_by(COUNTRY).agg(REAL.std()),
    ),
    "regex": (
        "SELECT count(*) FROM {events} WHERE url ~ '^.*/[0-9]*77[?].*$'",
        lambda events: events.filter(URL.str.contains("/[0-9]*77[?]")).select(pl.len()),
    ),
    "label": (
        "SELECT country || '-' || event_type, count(*) FROM {events} GROUP BY 1",
        lambda events: events.group_by(COUNTRY + "-" + KIND).len(),
    ),
    "union": (
        "SELECT country, count(*) FROM (SELECT country FROM {events}"
        " UNION ALL SELECT event_type FROM {events}) both_kinds GROUP BY 1",
        lambda events: (
            pl.concat([events.select(COUNTRY), events.select(country=KIND)]).group_by(COUNTRY).len()
        ),
    ),
    "funnel": (
        "SELECT count(DISTINCT user_id),"
        " count(DISTINCT user_id) FILTER (WHERE event_type = 'purchase') FROM {events}",
        lambda events: events.select(
            USER.n_unique(), bought=USER.filter(KIND == "purchase").n_unique()
        ),
    ),
    "two-distinct": (
        "SELECT count(DISTINCT user_id), count(DISTINCT url) FROM {events}",
        lambda events: events.select(USER.n_unique(), URL.n_unique()),
    ),
    "users": (
        "SELECT country, count(DISTINCT user_id) FROM {events} GROUP BY 1",
        lambda events: events.group_by(COUNTRY).agg(USER.n_unique()),
    ),
    "latest": (
        "SELECT count(*), max(ts) FROM (SELECT DISTINCT ON (user_id) ts FROM {events}"
        " ORDER BY user_id, ts DESC) latest",
        lambda events: (
            events.group_by(USER).agg(pl.col("ts").max()).select(pl.len(), pl.col("ts").max())
        ),
    ),
    "row_number": (
        "SELECT count(*), sum(amount), sum(length(country)) FROM (SELECT amount, country,"
        " row_number() OVER (PARTITION BY url ORDER BY ts DESC, event_id DESC) AS n"
        " FROM {events}) numbered WHERE n = 1",
        lambda events: (
            events.group_by(URL)
            .agg(pl.col("amount", "country").sort_by("ts", "event_id").last())
            .select(pl.len(), AMOUNT.sum(), COUNTRY.str.len_chars().sum())
        ),
    ),
    "no-duplicates": (
        "SELECT count(*), sum(amount) FROM (SELECT DISTINCT ON (event_id) amount FROM {events}"
        " ORDER BY event_id, ts DESC) latest",
        lambda events: (
            events.group_by("event_id").agg(AMOUNT.max_by("ts")).select(pl.len(), AMOUNT.sum())
        ),
    ),
}


def cases(scale: float) -> Iterator[Case]:
    for name, (sql, polars) in QUERIES.items():
        for extension in "csv", "parquet":
            query = Query({"events": events(extension, scale)}, sql, polars)
            yield query_case(f"report/{name}/{extension}", query)
