"""The sections of the report.  Each is a function from the scale to its cases."""

from bench.cases import (
    groups,
    inference,
    jobs,
    joins,
    listing,
    load,
    memory,
    nodes,
    parquet,
    relationalize,
    scan,
    session,
    transforms,
    warehouse,
    write,
)

SECTIONS = {
    "Scans": scan.cases,
    "Parquet": parquet.cases,
    "Filtering by another data set": joins.cases,
    "Aggregates": groups.cases,
    "Loading a heap table": load.cases,
    "Writing to S3": write.cases,
    "Loading a warehouse": warehouse.cases,
    "Many objects, with 20 ms added to each request": listing.cases,
    "Several nodes, with 20 ms added to each request": nodes.cases,
    "Peak memory": memory.cases,
    "A new session": session.cases,
    "Inference": inference.cases,
    "Relationalize": relationalize.cases,
    "Jobs": jobs.cases,
    "Jobs with a long ledger": jobs.ledger_cases,
    "Transforms": transforms.cases,
}
