"""Registering partitions in moto's Glue Catalog, whose speed says nothing of AWS's."""

from collections.abc import Iterator
from functools import partial

from bench.cases.common import scaled
from bench.datasets import SmallObjects
from bench.runner import Bench, Case, Figures, WrongAnswer
from support.glue import Catalog, start_moto

# Besides one for each hundred partitions.
SPARE_REQUESTS = 10


def run(days: SmallObjects, bench: Bench) -> Figures:
    with start_moto() as port, Catalog(port, bench.minio, "bench") as glue:
        bench.minio.create_server(bench.db, "catalog", glue_endpoint=glue.endpoint)
        bench.db.create_table(
            "registered",
            ", ".join(f"{name} {kind}" for name, kind in days.columns.items()) + ", d date",
            "catalog",
            location=days.location,
            format=days.format,
            partition_by="d",
            glue_database=glue.database,
            glue_table="days",
        )
        bench.db.execute("SELECT dynframe.sync_catalog('registered')")
        found, requests = len(glue.partitions("days")), len(glue.requests)
    if found != days.days or requests > days.days // 100 + SPARE_REQUESTS:
        raise WrongAnswer(f"{found} of {days.days} partitions took {requests} requests")
    return {"Partitions": f"{found:,}", "Glue requests": str(requests)}


def cases(scale: float) -> Iterator[Case]:
    days = SmallObjects("csv", days=scaled(10_000, scale), objects_a_day=1, rows_an_object=1)
    yield Case("catalog/register", [days], partial(run, days))
