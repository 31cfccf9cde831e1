"""A private PostgreSQL on loopback, from the system's binaries."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg2

PASSWORD = "s3cret-of-the-tests"


def binaries():
    """The folder that holds initdb, or None. Debian keeps it off the path."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """`prefix` goes before the server's command, to start it in a network namespace. A `kept` folder outlives it."""

    def __init__(self, host="127.0.0.1", user="pinnsmith", password=PASSWORD, prefix=(), durable=False, kept=None):
        self.host, self.port, self.user, self.password = host, free_port(), user, password
        self.prefix, self.durable, self.kept = list(prefix), durable, kept
        self.folder = kept or Path(tempfile.mkdtemp(prefix="pinnsmith-pg-", dir="/tmp"))
        if not (self.folder / "data").exists():
            self._create()
        else:
            # A run that was killed has left its server behind.
            with suppress(subprocess.CalledProcessError):
                self._run("pg_ctl", "-w", "-s", "stop", stderr=subprocess.DEVNULL)
        self.password = (self.folder / "password").read_text()
        self.start()

    def _create(self):
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
        self._run("initdb", "-U", self.user, "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync")
        with open(self.folder / "data" / "pg_hba.conf", "a") as rules:
            rules.write("host all all samenet scram-sha-256\n")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        if not self.kept:
            shutil.rmtree(self.folder)

    def start(self):
        options = f"-h {self.host} -p {self.port} -k .. -c fsync={'on' if self.durable else 'off'}"
        self._run("pg_ctl", "-w", "-l", "log", "-o", options, "start")
        self.running = True

    def stop(self):
        """As a crash would: connections are cut, and the next start recovers from the log."""
        if self.running:
            self._run("pg_ctl", "-w", "-m", "immediate", "stop")
        self.running = False

    def query(self, statement):
        connection = psycopg2.connect(
            host=str(self.folder), port=self.port, user=self.user, password=self.password, dbname="postgres"
        )
        try:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None
        finally:
            connection.close()

    def new_database(self, name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        self.query(f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, name="postgres"):
        return f"postgresql://{self.user}:{self.password}@{self.host}:{self.port}/{name}"

    def _run(self, program, *arguments, stderr=None):
        # PostgreSQL refuses to run as root.
        demote = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
        command = [*self.prefix, *demote, binaries() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, stderr=stderr)
