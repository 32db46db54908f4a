"""Time dynframe beside DuckDB and Polars, and print the results as Markdown."""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatch
from pathlib import Path

import duckdb
import polars
import psycopg

from bench import chart, datasets
from bench.cases import SECTIONS
from bench.engines import usable_cores
from bench.runner import RIVAL_OPTIONS, Bench, Case, Figures, Options, WrongAnswer
from support.proxy import Proxy
from support.servers import start_cluster, start_minio


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="such as filter/csv, filter or '*/parquet'")
    add("--list", action="store_true", help="name the cases, and run none")
    add("--scale", type=float, default=1, help="size of the data, such as 0.1 (default: 1)")
    add("--runs", type=int, default=3, help="timed runs after one to warm up (default: 3)")
    add("--cores", type=int, default=8, help="most cores for everything to share (default: 8)")
    add("--without", action="append", default=[], choices=RIVAL_OPTIONS, help="leave a rival out")
    add("--alone", action="store_true", help="leave all rivals out")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="such as threads=1")
    add("--cpu-time", action="store_true", help="report CPU seconds, which suit a busy machine")
    add("--perf", metavar="FILE", help="record the backend with perf")
    add("--exec", metavar="COMMAND", help="make the cases' tables, then run this, such as psql")
    add("--save", type=Path, metavar="FILE", help="also write the figures there, as JSON")
    add(
        "--chart", type=Path, nargs="+", metavar="FILE", help="print saved runs as SVG; run nothing"
    )
    return parser.parse_args()


def select_cases(patterns: list[str], scale: float) -> dict[str, list[Case]]:
    def matches(case: Case, pattern: str) -> bool:
        return fnmatch(case.name, pattern) or case.name.startswith(f"{pattern}/")

    sections = {title: list(cases(scale)) for title, cases in SECTIONS.items()}
    for pattern in patterns:
        if not any(matches(case, pattern) for cases in sections.values() for case in cases):
            sys.exit(f'no case matches "{pattern}": --list names them')
    return {
        title: chosen
        for title, cases in sections.items()
        if (chosen := [case for case in cases if any(matches(case, p) for p in patterns)])
    }


def describe_run(bench: Bench, scale: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{usable_cores()} cores of {model[1] if model else os.uname().machine}, shared with MinIO."
        f" PostgreSQL {bench.db.value('SHOW server_version').split()[0]},"
        f" DuckDB {duckdb.__version__}, Polars {polars.__version__}. Scale {scale:g};"
        f" {'CPU' if bench.options.cpu_time else 'elapsed'} time, median of {bench.options.runs}."
    )


def markdown_table(rows: list[Figures]) -> str:
    fullest_first = sorted(rows, key=len, reverse=True)
    headings = list(dict.fromkeys(heading for row in fullest_first for heading in row))
    lines = [headings, *([row.get(heading, "") for heading in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def report(bench: Bench, sections: Mapping[str, list[Case]]) -> dict[str, list[Figures]]:
    """Run the cases, and print and return a table for each section."""
    tables: dict[str, list[Figures]] = {}
    for title, cases in sections.items():
        rows = tables[title] = []
        for case in cases:
            print(f"running {case.name}", file=sys.stderr)
            try:
                bench.create_tables(case)
                rows.append({"Case": case.name, **case.run(bench)})
            except (WrongAnswer, psycopg.Error) as error:
                if bench.db.connection.closed:
                    sys.exit(f"{case.name} lost its session:\n{bench.cluster.log()}")
                print(error, file=sys.stderr)
                rows.append({"Case": case.name, "Failure": str(error).partition("\n")[0]})
        print(f"\n## {title}\n\n{markdown_table(rows)}", flush=True)
    return tables


@contextmanager
def recording(pid: int, file: str) -> Iterator[None]:
    command = ["perf", "record", "--quiet", "-g", "--pid", str(pid), "--output", file]
    with subprocess.Popen(command) as perf:
        try:
            time.sleep(1)  # it misses the threads that start while it attaches
            yield
        finally:
            perf.send_signal(signal.SIGINT)


def main() -> int:
    arguments = parse_arguments()
    if arguments.chart:
        print(chart.draw(arguments.chart))
        return 0
    sections = select_cases(arguments.cases or ["*"], arguments.scale)
    cases = [case for section in sections.values() for case in section]
    if arguments.list:
        print("\n".join(case.name for case in cases))
        return 0

    # The servers, and the peers' threads, inherit this.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    left_out = RIVAL_OPTIONS if arguments.alone else arguments.without
    options = Options(
        runs=arguments.runs,
        rivals=[name for option, name in RIVAL_OPTIONS.items() if option not in left_out],
        settings=dict(setting.split("=", 1) for setting in arguments.set),
        cpu_time=arguments.cpu_time,
    )
    with ExitStack() as stack:
        cluster = stack.enter_context(start_cluster())
        # On the cache's file system, so that new buckets can be moved there.
        minio = stack.enter_context(start_minio(TMPDIR=str(datasets.cache_folder())))
        bench = Bench(cluster, minio, stack.enter_context(Proxy(minio.endpoint)), options)
        for dataset in dict.fromkeys(dataset for case in cases for dataset in case.datasets):
            datasets.serve(dataset, bench.duckdb.connection, minio)

        if arguments.exec:
            for case in cases:
                bench.create_tables(case)
            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the command
            return subprocess.call(arguments.exec, shell=True, env=cluster.environment)
        if arguments.perf:
            stack.enter_context(recording(bench.db.pid, arguments.perf))
        print(description := describe_run(bench, arguments.scale))
        tables = report(bench, sections)
    if arguments.save:
        arguments.save.write_text(json.dumps({"run": description, "sections": tables}, indent=1))
    return any("Failure" in row for rows in tables.values() for row in rows)


if __name__ == "__main__":
    sys.exit(main())
