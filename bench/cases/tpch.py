"""TPC-H's lineitem as one object, with the two queries that read no other table."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import polars as pl
from duckdb import DuckDBPyConnection as DuckDB

from bench.cases.common import query_case, scaled
from bench.datasets import Dataset, column_types, copy, one_of, random_below, select_list
from bench.engines import Query
from bench.runner import Case
from support.servers import Minio

MONEY = "numeric(15,2)"
WORDS = [
    *("furiously", "carefully", "quickly", "slyly", "final", "ironic", "regular", "special,"),
    *("deposits", "requests", "packages", "accounts", "sleep", "haggle", "among", "the"),
]
INSTRUCTIONS = ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"]
MODES = ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"]
TODAY = "date '1995-06-17'"

# The type of each column, and its value in line i by the specification's rules for scale
# factor 1.  The random numbers and the comments are not dbgen's.
LINEITEM = {
    "l_orderkey": ("bigint", "orders // 8 * 32 + orders % 8 + 1"),
    "l_partkey": ("integer", f"1 + {random_below(0, 200_000)}"),
    "l_suppkey": (
        "integer",
        f"(l_partkey + {random_below(1, 4)} * (2500 + (l_partkey - 1) // 10000)) % 10000 + 1",
    ),
    "l_linenumber": ("integer", "line + 1"),
    "l_quantity": (MONEY, f"1 + {random_below(2, 50)}"),
    "l_extendedprice": (
        MONEY,
        "l_quantity * (90000 + l_partkey // 10 % 20001 + 100 * (l_partkey % 1000)) * 0.01",
    ),
    "l_discount": (MONEY, f"{random_below(3, 11)} * 0.01"),
    "l_tax": (MONEY, f"{random_below(4, 9)} * 0.01"),
    "l_returnflag": ("char(1)", f"if(received <= {TODAY}, {one_of(5, ['R', 'A'])}, 'N')"),
    "l_linestatus": ("char(1)", f"if(shipped > {TODAY}, 'O', 'F')"),
    "l_shipdate": ("date", "shipped"),
    "l_commitdate": ("date", f"ordered + 30 + {random_below(6, 61)}::int"),
    "l_receiptdate": ("date", "received"),
    "l_shipinstruct": ("char(25)", one_of(7, INSTRUCTIONS)),
    "l_shipmode": ("char(10)", one_of(8, MODES)),
    "l_comment": (
        "varchar(44)",
        f"left(array_to_string([{WORDS}[1 + (hash(i, n) % {len(WORDS)})::int] FOR n IN range(8)],"
        f" ' '), 10 + {random_below(9, 34)})",
    ),
}


@dataclass(frozen=True)
class Lineitem(Dataset):
    orders: int
    is_decimal_in_polars = False  # its products of decimals are rounded

    @property
    def name(self) -> str:
        return self._name("lineitem", self.orders)

    @property
    def columns(self) -> dict[str, str]:
        return column_types(LINEITEM)

    def generate(self, duck: DuckDB, minio: Minio) -> None:
        lines = f"""
            SELECT i, i // 7 AS orders, i % 7 AS line,
                date '1992-01-01' + (hash(orders, 0) % 2406)::int AS ordered,
                ordered + 1 + {random_below(10, 121)}::int AS shipped,
                shipped + 1 + {random_below(11, 30)}::int AS received
            FROM range({7 * self.orders}) AS numbers(i)
            WHERE line <= hash(orders) % 7"""
        query = f"SELECT {select_list(LINEITEM)} FROM ({lines})"
        copy(duck, query, f"{self.location}all.{self.extension}")


QUANTITY, PRICE, DISCOUNT, TAX = (
    pl.col(f"l_{name}").cast(pl.Float64)
    for name in ("quantity", "extendedprice", "discount", "tax")
)


def q1(source: Dataset) -> Query:
    return Query(
        {"lineitem": source},
        """SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
            sum(l_extendedprice * (1 - l_discount)),
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM {lineitem} WHERE l_shipdate <= date '1998-12-01' - interval '90' day
        GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus""",
        lambda lineitem: (
            lineitem.filter(pl.col("l_shipdate") <= date(1998, 9, 2))
            .group_by("l_returnflag", "l_linestatus")
            .agg(
                quantity=QUANTITY.sum(),
                price=PRICE.sum(),
                discounted=(PRICE * (1 - DISCOUNT)).sum(),
                charge=(PRICE * (1 - DISCOUNT) * (1 + TAX)).sum(),
                mean_quantity=QUANTITY.mean(),
                mean_price=PRICE.mean(),
                mean_discount=DISCOUNT.mean(),
                count=pl.len(),
            )
            .sort("l_returnflag", "l_linestatus")
        ),
    )


def q6(source: Dataset) -> Query:
    return Query(
        {"lineitem": source},
        """SELECT sum(l_extendedprice * l_discount) FROM {lineitem}
        WHERE l_shipdate >= date '1994-01-01' AND l_shipdate < date '1994-01-01' + interval '1' year
            AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24""",
        lambda lineitem: lineitem.filter(
            pl.col("l_shipdate").is_between(date(1994, 1, 1), date(1995, 1, 1), closed="left"),
            DISCOUNT.is_between(0.05, 0.07),
            QUANTITY < 24,
        ).select((PRICE * DISCOUNT).sum()),
    )


def cases(scale: float) -> Iterator[Case]:
    for query in q1, q6:
        for extension in "csv", "parquet":
            source = Lineitem(extension, scaled(1_500_000, scale))
            yield query_case(f"tpch/{query.__name__}/{extension}", query(source))
