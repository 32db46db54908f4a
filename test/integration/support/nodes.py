"""Join clusters through postgres_fdw."""

from support.database import Database, options_clause


def link_node(coordinator: Database, name: str, node: Database) -> None:
    """Make a server that leads to the database of the session `node`."""
    address = {key: node.parameters[key] for key in ("host", "port", "dbname")}
    coordinator.execute("CREATE EXTENSION IF NOT EXISTS postgres_fdw")
    coordinator.execute(
        f"CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw {options_clause(address)}"
    )
    coordinator.create_user_mapping(name, user=node.parameters["user"])
