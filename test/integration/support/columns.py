"""What the catalog says of a foreign table."""

from support.database import Database


def columns(db: Database, table: str) -> dict[str, str]:
    """Each column's type, in order."""
    rows = db.rows(
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
        " WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
        (table,),
    )
    return {
        name: type_name.replace(" without time zone", "").replace(" with time zone", "tz")
        for name, type_name in rows
    }


def options(db: Database, table: str) -> dict[str, str]:
    """The table's options, but for its location."""
    stored = db.value(
        "SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = %s::regclass", (table,)
    )
    pairs = (option.split("=", 1) for option in stored)
    return {name: value for name, value in pairs if name != "location"}
