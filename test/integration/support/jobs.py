"""Running a job that copies the column `id` of `source` into `target`."""

import time
from typing import Any, NamedTuple

from support.database import Database, Message

COPY_IDS = "INSERT INTO target (id) SELECT id FROM new_rows"


class Run(NamedTuple):
    run_id: int | None
    objects: int
    row_count: int
    bookmark: Any


class Job:
    """Keyword arguments are those of run_job; the constructor's hold for every run."""

    def __init__(
        self, db: Database, name: str = "job", source: str = "source", **arguments: object
    ) -> None:
        self.db = db
        self.name = name
        self.source = source
        self.arguments = arguments

    def _query(self, command: str, arguments: dict[str, object]) -> tuple[str, list[object]]:
        named = self.arguments | arguments
        rest = "".join(f", {name} => %s" for name in named)
        query = f"SELECT * FROM dynframe.run_job(%s, %s, %s{rest})"
        return query, [self.name, self.source, command, *named.values()]

    def run(self, command: str = COPY_IDS, **arguments: object) -> Run:
        (row,) = self.db.rows(*self._query(command, arguments))
        return Run(*row)

    def error(self, command: str = COPY_IDS, **arguments: object) -> Message:
        return self.db.error(*self._query(command, arguments))

    def take(self) -> list[int]:
        """Empty the target, and return its ids in order."""
        return sorted(self.db.column("DELETE FROM target RETURNING id"))

    def new(self, command: str = COPY_IDS, **arguments: object) -> list[int]:
        """Run, and take."""
        self.run(command, **arguments)
        return self.take()

    def call(self, function: str, *arguments: object) -> Any:
        """Call a bookmark function for this job."""
        rest = ", %s" * len(arguments)
        return self.db.value(f"SELECT dynframe.{function}(%s{rest})", [self.name, *arguments])


def wait_until_blocked(db: Database, other: Database) -> None:
    """Wait until the other session waits for a lock of this one's."""
    deadline = time.monotonic() + 60
    while db.pid not in db.value("SELECT pg_blocking_pids(%s)", [other.pid]):
        assert time.monotonic() < deadline
        time.sleep(0.01)
