"""Throwaway PostgreSQL and MinIO servers, run by the scripts that people use too."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import psycopg

from support.database import Database

ROOT = Path(__file__).resolve().parents[3]
CRASH = re.compile(r"was terminated by signal|terminating any other active|PANIC:|TRAP:")
RELATION_FILE = re.compile(r"/data/(base/\d+|global|pg_wal)/")
RECOVERY_SECONDS = 60
SANITIZED = bool(os.environ.get("DYNFRAME_SANITIZER"))
KMS_KEY = "test-key"


def pg_config(option: str) -> str:
    program = os.environ.get("PG_CONFIG", "pg_config")
    return subprocess.check_output([program, option], text=True).strip()


def major_version() -> int:
    return int(re.findall(r"\d+", pg_config("--version"))[0])


@contextmanager
def running(script: str, environment: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yield the environment that a script gives its command, which lasts until stdin closes."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with subprocess.Popen(
        [ROOT / "scripts" / script, "sh", "-c", "env -0; printf '\\0'; cat"],
        env={**inherited, **environment},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout is not None
        output = b""
        while not output.endswith(b"\0\0"):
            if not (chunk := os.read(process.stdout.fileno(), 65536)):
                raise RuntimeError(f"scripts/{script} failed: see its messages on stderr")
            output += chunk
        yield dict(entry.split("=", 1) for entry in os.fsdecode(output[:-2]).split("\0"))
    if process.returncode != 0:
        raise RuntimeError(f"scripts/{script} failed at its end: see its messages on stderr")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + RECOVERY_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def resources(pid: int) -> tuple[int, int, int]:
    """A backend's threads, descriptors other than of tables, and private memory in kB."""
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    descriptors = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            descriptors += not RELATION_FILE.search(str(link.readlink()))
    return int(status["Threads"]), descriptors, int(status["RssAnon"].split()[0])


class Cluster:
    """A running cluster.  `environment` points psql, pg_dump and the like at it."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.folder = Path(environment["DYNFRAME_CLUSTER"])
        self._log_offset = 0

    def connect(self, dbname: str = "postgres", **parameters: str) -> Database:
        defaults = {
            name: self.environment[f"PG{name.upper()}"] for name in ("host", "port", "user")
        }
        return Database({**defaults, "dbname": dbname, **parameters})

    def add_extension(self) -> None:
        """Give dynframe to every database that is created from now on."""
        with self.connect("template1") as template:
            template.execute("CREATE EXTENSION dynframe")

    def connect_after_recovery(self) -> Database:
        deadline = time.monotonic() + RECOVERY_SECONDS
        while True:
            try:
                return self.connect()
            except psycopg.OperationalError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def survive_kill(self) -> None:
        """Wait for the recovery after a test's own SIGKILL, which is then no crash."""
        wait_until(lambda: re.search(r"(?s)terminated by signal 9.*ready to accept", self.log()))
        self.forget_log()

    @property
    def server(self) -> Path:
        """The copy of `postgres` that finds dynframe."""
        (path,) = self.folder.glob("install/**/bin/postgres")
        return path

    def run(self, *command: str | Path) -> None:
        """Run one of PostgreSQL's programs in `folder`, as the server's user."""
        owner = self.folder.stat()
        as_owner: dict[str, Any] = {"user": owner.st_uid, "group": owner.st_gid, "cwd": self.folder}
        subprocess.run(command, env=self.environment, check=True, **as_owner)

    def _start(self, data: Path, log: Path, *options: str) -> None:
        self.run("pg_ctl", "start", "-s", "-p", self.server, "-l", log, "-D", data, *options)

    @contextmanager
    def serve(self, data: Path, stop_mode: str = "immediate") -> Iterator[str]:
        """Serve another data folder within `folder`, and yield the folder of its socket."""
        self._start(data, data / "log", "-o", f"-k {data} -c listen_addresses= -c fsync=off")
        try:
            yield str(data)
        finally:
            self.run("pg_ctl", "stop", "-s", f"--mode={stop_mode}", "-D", data)

    def copy(self, name: str, *options: str) -> Path:
        """Make a base backup in `folder`, in place of any earlier one."""
        data = self.folder / name
        shutil.rmtree(data, ignore_errors=True)
        self.run("pg_basebackup", "--checkpoint=fast", "--no-sync", "-D", data, *options)
        return data

    def standby(self) -> AbstractContextManager[str]:
        return self.serve(self.copy("standby", "--write-recovery-conf"))

    def stop(self, mode: str) -> None:
        self.run("pg_ctl", "stop", "-s", f"--mode={mode}", "-D", "data")

    def start_again(self) -> None:
        """The caller must then `stop` the server in the end."""
        log, owner = self.folder / "server.log", self.folder.stat()
        os.chown(log, owner.st_uid, owner.st_gid)
        self._start(self.folder / "data", log)

    def compile(self, name: str) -> Path:
        """Make a library that the server can load, from a C file in this folder."""
        library, source = self.folder / f"{name}.so", Path(__file__).with_name(f"{name}.c")
        options = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-I", pg_config("--includedir-server")]
        subprocess.run(["cc", *options, "-o", library, source], check=True)
        return library

    def log(self) -> str:
        """What the server has logged since `forget_log`."""
        with (self.folder / "server.log").open("rb") as file:
            file.seek(self._log_offset)
            return file.read().decode(errors="replace")

    def forget_log(self) -> None:
        self._log_offset = (self.folder / "server.log").stat().st_size

    def has_crashed(self) -> bool:
        return CRASH.search(self.log()) is not None


class Minio:
    """A running MinIO.  `client` is boto3's."""

    region = "us-east-1"

    def __init__(self, environment: dict[str, str]) -> None:
        self.endpoint = environment["MINIO_ENDPOINT"]
        self.access_key_id = environment["MINIO_ROOT_USER"]
        self.secret_access_key = environment["MINIO_ROOT_PASSWORD"]
        self.folder = Path(environment["MINIO_FOLDER"])

    @cached_property
    def client(self) -> Any:
        # Imported late, since tests of local folders run without conda's packages.
        import boto3
        import botocore.config

        return boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            region_name=self.region,
            aws_access_key_id=self.access_key_id,
            aws_secret_access_key=self.secret_access_key,
            config=botocore.config.Config(proxies={}),
        )

    def create_server(self, db: Database, name: str, **options: object) -> str:
        """Make a foreign server for this MinIO, with a mapping for the current user."""
        db.create_server(name, **{"endpoint": self.endpoint, "region": self.region, **options})
        db.create_user_mapping(
            name, access_key_id=self.access_key_id, secret_access_key=self.secret_access_key
        )
        return name


@contextmanager
def start_cluster(**server_environment: str) -> Iterator[Cluster]:
    with running("with-cluster", server_environment) as environment:
        yield Cluster(environment)


@contextmanager
def start_minio(**server_environment: str) -> Iterator[Minio]:
    with running("with-minio", server_environment) as environment:
        yield Minio(environment)
