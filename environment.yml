# What the tests, the linters and the benchmark need beyond Debian's packages.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - boto3
  - duckdb-extension-httpfs=1.5
  - minio-server
  - moto
  - mypy=1.20
  - polars=1.44
  - psycopg
  - pyarrow
  - pytest
  - python-duckdb=1.5
  - ruff=0.16
  - zstandard
