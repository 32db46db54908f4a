"""The three basic queries on every format."""

from collections.abc import Iterator
from functools import partial

from bench.cases.common import events, filter_query, group_query, semi_query
from bench.engines import Query
from bench.runner import Bench, Case, Figures, show_times

EXTENSIONS = ("csv", "csv.gz", "json", "json.gz", "parquet")


def run(query: Query, bench: Bench) -> Figures:
    return show_times(bench.race(bench.contenders(query)))


def cases(scale: float) -> Iterator[Case]:
    for name, make_query in ("filter", filter_query), ("semi", semi_query), ("group", group_query):
        for extension in EXTENSIONS:
            query = make_query(events(extension, scale))
            yield Case(f"{name}/{extension}", query.tables.values(), partial(run, query))
