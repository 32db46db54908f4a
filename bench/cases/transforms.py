"""Each transform over a heap table, against the plain SQL that gives the same result."""

from collections.abc import Iterator
from functools import partial

from bench.runner import DYNFRAME, Bench, Case, Figures, WrongAnswer, show_times

PLAIN = "Plain SQL"
ROWS = 500_000

RECORDS = """
CREATE TABLE IF NOT EXISTS records AS
SELECT ts, to_char(ts, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') AS iso,
       to_char(ts, 'DD/MM/YYYY HH24:MI') AS local,
       to_char(ts, 'Dy, DD Mon YYYY HH24:MI:SS "GMT"') AS worded,
       (extract(epoch FROM ts) * 1000)::bigint::text AS epoch,
       jsonb_build_object(
         'id', n::text, 'price', n % 9973 / 100.0::float8, 'note', md5(n::text),
         'quantity', CASE WHEN n % 3 = 0 THEN to_jsonb((n % 50)::text) ELSE to_jsonb(n % 50) END,
         'device', jsonb_build_object('os', 'os' || n % 5, 'screen', jsonb_build_object('w', n)),
         'items', jsonb_build_array(jsonb_build_object('sku', n % 100, 'cost', n % 7),
                                    jsonb_build_object('sku', n % 101, 'cost', n % 9))) AS j
FROM generate_series(1, {rows}) n,
     LATERAL (SELECT timestamptz '2024-01-01' + n * interval '61.001 s') t (ts)
"""

# By name: the transform, and plain SQL that knows the shape of the records.
PAIRS = {
    "apply_mapping": (
        """dynframe.apply_mapping(j, '[["id", "string", "key", "long"],
             ["price", "double", "price", "decimal(10,2)"], ["device.os", "string", "os", "string"]
           ]')""",
        """jsonb_build_object('key', (j ->> 'id')::bigint, 'price', (j -> 'price')::numeric(10,2),
                              'os', j -> 'device' -> 'os')""",
    ),
    "resolve_choice": (
        """dynframe.resolve_choice(j, '{"quantity": "cast:long"}')""",
        "jsonb_set(j, '{quantity}', to_jsonb((j ->> 'quantity')::bigint))",
    ),
    "flatten": (
        "dynframe.flatten(j)",
        """j - 'device' || jsonb_build_object('device.os', j -> 'device' -> 'os',
                                              'device.screen.w', j #> '{device,screen,w}')""",
    ),
    "drop_fields": ("dynframe.drop_fields(j, '{note}')", "j - 'note'"),
    "drop_fields-in-array": (
        "dynframe.drop_fields(j, '{items.cost}')",
        "jsonb_set(j, '{items}', (SELECT jsonb_agg(e - 'cost')"
        " FROM jsonb_array_elements(j -> 'items') e))",
    ),
    "to_timestamp-iso": ("dynframe.to_timestamp(iso)", "iso::timestamptz"),
    "to_timestamp-worded": ("dynframe.to_timestamp(worded)", "worded::timestamptz"),
    "to_timestamp-epoch": (
        "dynframe.to_timestamp(epoch, 'milliseconds')",
        "to_timestamp(epoch::float8 / 1000)",
    ),
    "to_timestamp-pattern": (
        "dynframe.to_timestamp(local, 'dd/MM/yyyy HH:mm')",
        "to_timestamp(local, 'DD/MM/YYYY HH24:MI')",
    ),
    "format_timestamp": (
        "dynframe.format_timestamp(ts, 'yyyy-MM-dd HH:mm', 'Europe/Berlin')",
        "to_char(ts AT TIME ZONE 'Europe/Berlin', 'YYYY-MM-DD HH24:MI')",
    ),
}


def run(transform: str, plain: str, rows: int, bench: Bench) -> Figures:
    db = bench.db
    with db.connection.transaction():
        db.execute("SET LOCAL TimeZone = 'UTC'; SET LOCAL jit = off")
        db.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        db.execute(RECORDS.format(rows=rows))
        # Comparing costs more than some transforms do, so it is not timed.
        if db.value(f"SELECT count(*) FROM records WHERE {transform} IS DISTINCT FROM ({plain})"):
            raise WrongAnswer(f"{DYNFRAME} and {PLAIN} differ")
        seconds = bench.race(
            {
                name: partial(db.rows, f"SELECT count({expression}) FROM records")
                for name, expression in ((DYNFRAME, transform), (PLAIN, plain))
            }
        )
    return {**show_times(seconds), "Speed-up": f"{seconds[PLAIN] / seconds[DYNFRAME]:.2f}x"}


def cases(scale: float) -> Iterator[Case]:
    for name, (transform, plain) in PAIRS.items():
        yield Case(f"transform/{name}", [], partial(run, transform, plain, int(ROWS * scale)))
