"""Targets of the dynframe_redshift wrapper, each with a schema for one test."""

import uuid

from support.database import Database, options_clause

OF_MAPPING = ("user", "password")
NOT_OF_SERVER = (*OF_MAPPING, "client_encoding")


class Warehouse:
    """`remote` is a session of the test's own there, whose search path is the schema."""

    server = "warehouse"

    def __init__(self, db: Database, remote: Database, **server_options: object) -> None:
        self.db = db
        self.remote = remote
        self.is_redshift = "Redshift" in remote.value("SELECT version()")
        self.schema = f"dynframe_test_{uuid.uuid4().hex[:12]}"
        remote.execute(f"CREATE SCHEMA {self.schema}")
        remote.execute(f"SET search_path TO {self.schema}")

        given = remote.parameters
        options = {name: value for name, value in given.items() if name not in NOT_OF_SERVER}
        db.execute(
            f"CREATE SERVER {self.server} FOREIGN DATA WRAPPER dynframe_redshift"
            f" {options_clause({**options, **server_options})}"
        )
        db.create_user_mapping(self.server, **{name: given.get(name) for name in OF_MAPPING})

    def __enter__(self) -> "Warehouse":
        return self

    def __exit__(self, *exception: object) -> None:
        self.db.close()
        self.remote.execute(f"DROP SCHEMA {self.schema} CASCADE")
        self.remote.close()

    def table(self, columns: str, name: str = "t", **options: object) -> str:
        return self.db.create_table(name, columns, self.server, schema_name=self.schema, **options)

    def rows(self, table: str = "t") -> list[tuple[object, ...]]:
        return self.remote.rows(f"SELECT * FROM {table} ORDER BY 1")

    def alter(self, change: str) -> None:
        self.db.execute(f"ALTER SERVER {self.server} OPTIONS ({change})")
