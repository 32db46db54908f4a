"""Taxi trips as pyarrow writes them, with floats and NULLs, and what an analyst asks of them."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection as DuckDB

from bench.cases.common import query_case, scaled
from bench.datasets import Dataset, column_types, random_below, select_list
from bench.engines import Query
from bench.runner import Case
from support.servers import Minio

TRIP = {
    "pickup": ("timestamp", f"date '2024-01-01' + to_seconds(i // 2 + {random_below(0, 999)})"),
    "dropoff": ("timestamp", f"pickup + to_seconds({random_below(1, 3000)})"),
    "passengers": ("bigint", f"if({random_below(2, 20)} > 0, {random_below(3, 6)}, NULL)"),
    "distance": ("float8", f"{random_below(4, 3000)} / 100"),
    "origin": ("integer", random_below(5, 265)),
    "destination": ("integer", random_below(6, 265)),
    "fare": ("float8", f"round(3 + distance * 2.5 + {random_below(7, 300)} / 100, 2)"),
    "tip": (
        "float8",
        f"if({random_below(8, 3)} > 0, round(fare * {random_below(9, 30)} / 100, 2), NULL)",
    ),
    "rider": ("text", f"'r' || {random_below(10, 2_000_000)} || '@d' || {random_below(11, 9)}"),
}


@dataclass(frozen=True)
class Trips(Dataset):
    rows: int

    @property
    def name(self) -> str:
        return self._name("trips", self.rows)

    @property
    def columns(self) -> dict[str, str]:
        return column_types(TRIP)

    def generate(self, duck: DuckDB, minio: Minio) -> None:
        rows = duck.sql(f"SELECT {select_list(TRIP)} FROM range({self.rows}) AS numbers(i)")
        pq.write_table(rows.to_arrow_table(), file := io.BytesIO())
        minio.client.put_object(Bucket=self.bucket, Key="data/all.parquet", Body=file.getvalue())


PICKUP, DROPOFF, DISTANCE, FARE, TIP, RIDER = map(
    pl.col, ["pickup", "dropoff", "distance", "fare", "tip", "rider"]
)

QUERIES: dict[str, tuple[str, Callable[..., pl.LazyFrame]]] = {
    "nulls": (
        "SELECT coalesce(passengers, -1), count(tip), avg(tip) FROM {trips} GROUP BY 1",
        lambda trips: trips.group_by(pl.col("passengers").fill_null(-1)).agg(
            TIP.count(), mean=TIP.mean()
        ),
    ),
    "two-columns": (
        "SELECT count(*) FROM {trips} WHERE tip > fare * 0.25",
        lambda trips: trips.filter(TIP > FARE * 0.25).select(pl.len()),
    ),
    "histogram": (
        "SELECT floor(distance / 5), avg(tip / fare) FROM {trips} GROUP BY 1",
        lambda trips: trips.group_by((DISTANCE / 5).floor()).agg((TIP / FARE).mean()),
    ),
    "duration": (
        "SELECT origin, max(extract(epoch FROM dropoff - pickup)) FROM {trips} GROUP BY 1",
        lambda trips: trips.group_by("origin").agg((DROPOFF - PICKUP).dt.total_seconds().max()),
    ),
    "stddev": (
        "SELECT stddev(fare), stddev(tip) FROM {trips}",
        lambda trips: trips.select(FARE.std(), TIP.std()),
    ),
    "split_part": (
        "SELECT split_part(rider, '@', 2), count(*) FROM {trips} GROUP BY 1",
        lambda trips: trips.group_by(RIDER.str.split("@").list.get(1)).len(),
    ),
    "routes": (
        "SELECT origin, destination, count(*) FROM {trips} GROUP BY 1, 2"
        " ORDER BY 3 DESC, 1, 2 LIMIT 10",
        lambda trips: (
            trips.group_by("origin", "destination")
            .len()
            .top_k(10, by=["len", "origin", "destination"], reverse=[False, True, True])
        ),
    ),
    "minutes": (
        "SELECT avg(extract(epoch FROM dropoff - pickup) / 60) FROM {trips}",
        lambda trips: trips.select(((DROPOFF - PICKUP).dt.total_seconds() / 60).mean()),
    ),
    "regex": (
        "SELECT count(*) FROM {trips} WHERE rider ~ '^.*7+@d[12]$'",
        lambda trips: trips.filter(RIDER.str.contains("7+@d[12]$")).select(pl.len()),
    ),
    "median": (
        "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY fare) FROM {trips}",
        lambda trips: trips.select(FARE.median()),
    ),
}


def cases(scale: float) -> Iterator[Case]:
    source = Trips("parquet", scaled(5_000_000, scale))
    for name, (sql, polars) in QUERIES.items():
        yield query_case(f"trips/{name}", Query({"trips": source}, sql, polars))
