"""A database in a throwaway cluster, as tests see it."""

import itertools
import subprocess
import weakref
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from .cluster import Cluster

TEMPLATE = "template_reconcile"

_serial = itertools.count(1)
_clusters_with_template: weakref.WeakSet[Cluster] = weakref.WeakSet()


class Database:
    """A new database. Its connections are in autocommit mode, and close() closes them all.

    Given admin, a superuser's connection to the cluster, it opens none to create and drop itself.
    """

    def __init__(self, cluster: Cluster, name: str | None = None, extension: bool = True,
                 admin: psycopg.Connection[Any] | None = None) -> None:
        self.cluster = cluster
        self._admin = admin
        self.name = name or f"test_{next(_serial)}"
        self._connections: list[psycopg.Connection[Any]] = []
        copied = extension and name is None
        if copied:
            self._provide_template()
            self._administer(f"CREATE DATABASE {{}} TEMPLATE {TEMPLATE}", self.name)
        elif self.name != "postgres":
            self._administer("CREATE DATABASE {}", self.name)
        self.conn = self.connect()
        if extension:
            # Either statement loads the library, and so defines its settings in this connection.
            self.conn.execute("LOAD 'reconcile'" if copied else "CREATE EXTENSION reconcile")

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

    def _provide_template(self) -> None:
        """Copying a database that has the extension takes half as long as creating both."""
        if self.cluster in _clusters_with_template:
            return
        self._administer("CREATE DATABASE {}", TEMPLATE)
        with self._open(dbname=TEMPLATE, user="postgres") as connection:
            connection.execute("CREATE EXTENSION reconcile")
            connection.execute("VACUUM FREEZE")  # or each copy would set the same hint bits
        self._administer("ALTER DATABASE {} ALLOW_CONNECTIONS false", TEMPLATE)
        _clusters_with_template.add(self.cluster)

    def _open(self, **options: Any) -> psycopg.Connection[Any]:
        # Without prepare_threshold, psycopg would prepare a statement on its sixth run.
        return psycopg.connect(**{"host": self.cluster.host, "port": self.cluster.port,
                                  "autocommit": True, "prepare_threshold": None, **options})

    def _administer(self, statement: str, name: str) -> None:
        with (nullcontext(self._admin) if self._admin else
              self._open(dbname="postgres", user="postgres")) as connection:
            connection.execute(sql.SQL(statement).format(sql.Identifier(name)))
