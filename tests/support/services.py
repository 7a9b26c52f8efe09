"""Throwaway PostgreSQL and Redis servers on free loopback ports."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis
from psycopg import sql

from tests.support.processes import Process, free_port
from tests.support.programs import require


class Service(Process):
    def __init__(self, port=None):
        self.port = port or free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"memspace-{type(self).__name__.lower()}-"))
        self.log_path = self.folder / "log"
        self._numbers = itertools.count(1)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Service):
    """`durable` keeps fsync on, as benchmarks must. Without it, data still survives a killed process."""

    stop_signal = signal.SIGINT

    def __init__(self, port=None, durable=False):
        super().__init__(port)
        self.options = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "port": self.port}
        self.options |= {"max_connections": 300, "fsync": "on" if durable else "off"}

    def url(self, database="postgres"):
        return f"postgres://memspace@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"memspace_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url(name)

    def start(self):
        program, data, owner = Path(require("postgres")).resolve(), self.folder / "data", self._owner()
        if not data.exists():
            initdb = [program.with_name("initdb"), "-D", data, "-U", "memspace", "-A", "trust", "-E", "UTF8"]
            subprocess.run([*initdb, "--no-locale", "--no-sync"], check=True, capture_output=True, **owner)
        return self.launch([program, "-D", data, *(f"--{k}={v}" for k, v in self.options.items())], **owner)

    def _owner(self):
        if os.geteuid() != 0:
            return {"cwd": self.folder}
        user = pwd.getpwnam("nobody")  # PostgreSQL refuses to run as root
        os.chown(self.folder, user.pw_uid, user.pw_gid)
        return {"cwd": self.folder, "user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

    def is_ready(self):
        try:
            psycopg.connect(self.url(), connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Service):
    def url(self, database=0):
        return f"redis://127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an unused database."""
        return self.url(next(self._numbers))

    def client(self, database=0):
        return redis.Redis.from_url(self.url(database), socket_timeout=10)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--databases", "256"]
        return self.launch([require("redis-server"), *options], cwd=self.folder)

    def is_ready(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.RedisError:
            return False
