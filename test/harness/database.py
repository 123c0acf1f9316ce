"""A database in a throwaway cluster, as tests see it."""

import itertools
import subprocess
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from .cluster import Cluster

_serial = itertools.count(1)


class Database:
    """A new database. Its connections are in autocommit mode, and close() closes them all."""

    def __init__(self, cluster: Cluster, name: str | None = None, extension: bool = True) -> None:
        self.cluster = cluster
        self.name = name or f"test_{next(_serial)}"
        self._connections: list[psycopg.Connection[Any]] = []
        if self.name != "postgres":
            self._administer("CREATE DATABASE {}", self.name)
        self.conn = self.connect()
        if extension:
            self.conn.execute("CREATE EXTENSION reconcile")

    def connect(self, user: str = "postgres", **options: Any) -> psycopg.Connection[Any]:
        connection = self._open(**{"dbname": self.name, "user": user, **options})
        self._connections.append(connection)
        return connection

    def create_role(self, name: str, options: str = "") -> psycopg.Connection[Any]:
        """Creates an ordinary role that may create objects in public, and connects as it."""
        self.conn.execute(
            sql.SQL("CREATE ROLE {0} LOGIN {1}; GRANT CREATE ON SCHEMA public TO {0}")
            .format(sql.Identifier(name), sql.SQL(options)))
        return self.connect(name)

    def run(self, program: str, *args: str | Path,
            **options: Any) -> subprocess.CompletedProcess[str]:
        return self.cluster.run(program, *args, dbname=self.name, **options)

    def psql(self, script: str, *args: str, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs a script up to its first error, which raises unless check=False."""
        return self.run("psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", *args, input=script, **options)

    def pg_dump(self, *args: str) -> str:
        return self.run("pg_dump", *args).stdout

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def drop(self) -> None:
        self._administer("DROP DATABASE IF EXISTS {} WITH (FORCE)", self.name)

    def _open(self, **options: Any) -> psycopg.Connection[Any]:
        # Without prepare_threshold, psycopg would prepare a statement on its sixth run.
        return psycopg.connect(**{"host": self.cluster.host, "port": self.cluster.port,
                                  "autocommit": True, "prepare_threshold": None, **options})

    def _administer(self, statement: str, name: str) -> None:
        with self._open(dbname="postgres", user="postgres") as connection:
            connection.execute(sql.SQL(statement).format(sql.Identifier(name)))
