"""INSERT ... SELECT through dynframe_redshift: streamed to PostgreSQL, and staged for Redshift."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bench.cases.common import events
from bench.cases.memory import peak_megabytes
from bench.cases.write import BUCKET, COLUMNS, SUMMARY, Job, remove_objects, write_with_duckdb
from bench.datasets import EVENT_COLUMNS, Dataset
from bench.engines import Query, Rows
from bench.runner import (
    DUCKDB,
    DYNFRAME,
    Bench,
    Case,
    Contender,
    Figures,
    check_answers,
    show_times,
)
from support.database import Database, options_clause
from support.redshift import StandIn
from support.warehouses import Warehouse

PSQL, POSTGRES_FDW = "psql \\copy", "postgres_fdw"
DEFINITION = ", ".join(f"{name} {type_name}" for name, type_name in EVENT_COLUMNS.items())


@contextmanager
def session_and_database(bench: Bench) -> Iterator[tuple[Database, Database]]:
    """A new session, whose peak memory is the load's, and one in a new database."""
    bench.db.execute("CREATE DATABASE warehouse")
    try:
        with bench.cluster.connect() as db, bench.cluster.connect("warehouse") as remote:
            yield db, remote
    finally:
        bench.db.execute("DROP SERVER IF EXISTS warehouse, plain CASCADE")
        bench.db.execute("DROP DATABASE warehouse WITH (FORCE)")


def load(db: Database, target: str, source: Dataset) -> Rows:
    db.execute(f"INSERT INTO {target} SELECT {COLUMNS} FROM {source.name}")
    return []


def create_postgres_fdw_table(db: Database, warehouse: Warehouse) -> None:
    address = {name: warehouse.remote.parameters[name] for name in ("host", "port", "dbname")}
    db.execute("CREATE EXTENSION IF NOT EXISTS postgres_fdw")
    db.execute(f"CREATE SERVER plain FOREIGN DATA WRAPPER postgres_fdw {options_clause(address)}")
    db.create_user_mapping("plain", user=warehouse.remote.parameters["user"])
    db.create_table(
        "plain", DEFINITION, "plain", schema_name=warehouse.schema, table_name="t", batch_size=1000
    )


def stream(source: Dataset, bench: Bench) -> Figures:
    file = bench.cluster.folder / "rows.csv"
    expected = bench.duckdb.run(Query({"events": source}, SUMMARY + "{events}"))
    bench.db.execute(f"COPY (SELECT {COLUMNS} FROM {source.name}) TO '{file}' (FORMAT csv)")
    with session_and_database(bench) as (db, remote), Warehouse(db, remote) as warehouse:
        remote.execute(f"CREATE UNLOGGED TABLE t ({DEFINITION}) WITH (autovacuum_enabled = off)")
        warehouse.table(DEFINITION)
        create_postgres_fdw_table(db, warehouse)
        load(db, "t", source)

        def copy_file() -> Rows:
            command = f"\\copy {warehouse.schema}.t FROM '{file}' (FORMAT csv)"
            psql = ["psql", "--no-psqlrc", "--quiet", "--command", command, "warehouse"]
            subprocess.run(psql, env=bench.cluster.environment, check=True)
            return []

        def check_and_clear() -> None:
            check_answers({"the warehouse": remote.rows(SUMMARY + "t"), DUCKDB: expected})
            remote.execute("TRUNCATE t")

        contenders: dict[str, Contender] = {
            DYNFRAME: partial(load, db, "t", source),
            PSQL: copy_file,
            POSTGRES_FDW: partial(load, bench.db, "plain", source),
        }
        seconds = bench.race(contenders, check_and_clear)
        peak = peak_megabytes(db.pid)
    file.unlink()
    return {
        **show_times(seconds),
        "Time / psql's": f"{seconds[DYNFRAME] / seconds[PSQL]:.2f}",
        "Speed-up": f"{seconds[POSTGRES_FDW] / seconds[DYNFRAME]:.2f}x",
        "Peak memory": f"{peak} MB",
    }


def stage(source: Dataset, bench: Bench) -> Figures:
    """The stand-in skips the COPY itself, so this times all but Redshift's own work."""
    folder = f"s3://{BUCKET}/staged/"
    expected = bench.duckdb.run(Query({"events": source}, SUMMARY + "{events}"))
    answers = {DUCKDB: expected, DYNFRAME: []}

    def read_staged_files(_: object) -> None:
        files = f"read_csv('{folder}*/*.gz', columns = {EVENT_COLUMNS}, header = false)"
        answers[DYNFRAME] = bench.duckdb.connection.execute(SUMMARY + files).fetchall()

    def write() -> Rows:
        job = Job(source, "csv", "gzip", None)
        write_with_duckdb(job, bench.duckdb)
        return []

    bench.minio.client.create_bucket(Bucket=BUCKET)
    with (
        session_and_database(bench) as (db, backing),
        StandIn(backing, bench.minio) as stand_in,
        Warehouse(db, Database(stand_in.parameters), staging_server="near", tempdir=folder) as it,
    ):
        stand_in.pretended_count = expected[0][0]
        stand_in.on("^COPY", read_staged_files)
        load(db, it.table(DEFINITION), source)
        check_answers(answers)
        seconds = bench.race({DYNFRAME: partial(load, db, "t", source), DUCKDB: write})
        peak = peak_megabytes(db.pid)
    remove_objects(bench)
    bench.minio.client.delete_bucket(Bucket=BUCKET)
    return {**show_times(seconds), "Peak memory": f"{peak} MB"}


def cases(scale: float) -> Iterator[Case]:
    source = events("csv", scale)
    yield Case("warehouse/stream", [source], partial(stream, source))
    yield Case("warehouse/stage", [source], partial(stage, source))
