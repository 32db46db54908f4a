"""The benchmark: dynframe beside DuckDB and Polars, on the same data and cores."""
