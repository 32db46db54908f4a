"""A scan that dynframe.max_requests holds back, on one node and on three."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from bench.cases.common import filter_query, scaled
from bench.datasets import Dataset, SmallObjects
from bench.engines import create_foreign_table
from bench.runner import Bench, Case, Figures, show_times
from support.nodes import link_node
from support.servers import start_cluster

NODES = 3
# Few enough that the nodes, which share the cores, spend their time waiting.
MAX_REQUESTS = 4
ONE, ALL = "One node", f"{NODES} nodes"


def run(source: Dataset, bench: Bench) -> Figures:
    names = [f"node{number}" for number in range(NODES)]
    with ExitStack() as stack:
        nodes = [stack.enter_context(stack.enter_context(start_cluster()).connect()) for _ in names]
        for name, node in zip(names, nodes, strict=True):
            node.execute("CREATE EXTENSION dynframe")
            node.execute(f"ALTER DATABASE postgres SET dynframe.max_requests = {MAX_REQUESTS}")
            node.set(max_requests=MAX_REQUESTS)
            bench.minio.create_server(node, "distant", endpoint=bench.proxy.endpoint)
            create_foreign_table(node, source, "public", "distant")
            node.execute(f"ALTER TABLE {source.name} ADD h bigint OPTIONS (metadata 'key_hash')")
            link_node(nodes[0], name, node)
        nodes[0].execute("SELECT dynframe.distribute(%s, 'everywhere', %s)", (source.name, names))

        query = filter_query(source)
        contenders = {
            ONE: partial(nodes[0].rows, query.for_dynframe()),
            ALL: partial(nodes[0].rows, query.sql_with(lambda _: "everywhere")),
        }
        seconds = bench.race(contenders, bench.proxy.clear)
    return {**show_times(seconds), "Ratio": f"{seconds[ONE] / seconds[ALL]:.2f}x"}


def cases(scale: float) -> Iterator[Case]:
    logs = SmallObjects("json.gz", days=scaled(20, scale), objects_a_day=100, rows_an_object=200)
    yield Case("nodes/three", [logs], partial(run, logs))
