"""Places to put objects and make foreign tables over them: a local folder or a bucket."""

import itertools
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path

from support.database import Database
from support.servers import Minio

_serial_numbers = itertools.count(1)


class Lake(ABC):
    def __init__(self, db: Database, server: str, root: str) -> None:
        self.db = db
        self.server = server
        self.root = root

    def url(self, key: str = "") -> str:
        return f"{self.root}/{key}"

    def put(self, key: str, data: bytes | str) -> str:
        """Store an object, text as UTF-8, and return its location."""
        self._store(key, data.encode() if isinstance(data, str) else data)
        return self.url(key)

    def table(
        self,
        columns: str,
        location: str = "",
        *,
        name: str | None = None,
        server: str | None = None,
        **options: object,
    ) -> str:
        """Make a foreign table and return its name.  A relative location is below the root."""
        if not location.startswith(("/", "s3://")):
            location = self.url(location)
        name = name or f"t{next(_serial_numbers)}"
        return self.db.create_table(
            name, columns, server or self.server, location=location, **options
        )

    @abstractmethod
    def objects(self) -> list[str]:
        """Their keys, in order."""

    @abstractmethod
    def leftovers(self) -> list[str]:
        """Unfinished uploads, and anything else that is no object."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def _store(self, key: str, data: bytes) -> None: ...


class FolderLake(Lake):
    def __init__(self, db: Database, parent: Path) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="lake", dir=parent))
        self.path.chmod(0o777)  # the server may run as another user
        super().__init__(db, db.create_server("lake"), str(self.path))

    def objects(self) -> list[str]:
        files = (path for path in self.path.rglob("*") if path.is_file())
        names = {str(path.relative_to(self.path)) for path in files}
        return sorted(names - set(self.leftovers()))

    def leftovers(self) -> list[str]:
        return [
            str(path.relative_to(self.path))
            for path in self.path.rglob("*")
            if path.name.startswith(".dynframe") or (path.is_dir() and not any(path.iterdir()))
        ]

    def delete(self, key: str) -> None:
        (self.path / key).unlink()

    def _store(self, key: str, data: bytes) -> None:
        path = self.path / key
        for folder in reversed([path, *path.parents] if key.endswith("/") else path.parents):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                folder.chmod(0o777)
        if not key.endswith("/"):
            path.write_bytes(data)


class BucketLake(Lake):
    def __init__(self, db: Database, minio: Minio) -> None:
        self.minio = minio
        self.client = minio.client
        self.bucket = f"bucket{next(_serial_numbers)}"
        self.client.create_bucket(Bucket=self.bucket)
        super().__init__(db, minio.create_server(db, "s3"), f"s3://{self.bucket}")

    def connect_through(self, endpoint: str, **options: object) -> None:
        """Point the foreign server, and so its tables, at a proxy."""
        added = "".join(f", ADD {name} '{value}'" for name, value in options.items())
        self.db.execute(f"ALTER SERVER {self.server} OPTIONS (SET endpoint '{endpoint}'{added})")

    def objects(self) -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def leftovers(self) -> list[str]:
        return [upload["Key"] for upload in self.uploads()]

    def uploads(self) -> list[dict[str, str]]:
        """MinIO lists those of all buckets, unless it is asked for one key."""

        def find(prefix: str) -> list[dict[str, str]]:
            found = self.client.list_multipart_uploads(Bucket=self.bucket, Prefix=prefix)
            return list(found.get("Uploads", []))

        return [upload for key in {other["Key"] for other in find("")} for upload in find(key)]

    def delete(self, key: str) -> None:
        self.client.delete_object(Bucket=self.bucket, Key=key)

    def _store(self, key: str, data: bytes) -> None:
        self.client.put_object(Bucket=self.bucket, Key=key, Body=data)
