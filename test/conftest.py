"""Provides the fixtures of the pytest suite, which docs/development.md lists."""

import contextlib
import os
import re
import zlib
from pathlib import Path

import psycopg
import pytest
from psycopg import sql

from harness.build import CHECKOUT
from harness.cluster import Cluster
from harness.database import Database
from harness.replication import LogicalReplication
from harness.stage import staged
from harness.waiting import Statement

# libpq reads these too, and PGHOSTADDR or PGSERVICE would lead it to another server.
for variable in [name for name in os.environ if re.match("PG[A-Z]", name)]:
    del os.environ[variable]


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "slow: takes seconds and is alike on every server, so .ci/run runs it only once")


def pytest_collection_modifyitems(config, items):
    """pytest-xdist hands out runs of adjacent tests, so mix the slow files with the quick ones."""
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: zlib.crc32(item.nodeid.encode()))


def fail_on_crash(cluster):
    if report := cluster.crash_report():
        cluster.wait_until_ready()
        pytest.fail(f"the server crashed:\n{report}", pytrace=False)


@pytest.fixture(scope="session")
def stage():
    with staged() as stage:
        yield stage


@pytest.fixture(scope="session")
def cluster(stage):
    """The cluster that all tests share."""
    with Cluster(stage) as cluster:
        yield cluster
        cluster.stop()
        fail_on_crash(cluster)


@pytest.fixture
def new_database(cluster):
    """new_database(cluster=the shared one, name=None, extension=True) makes a Database.

    Those in the shared cluster are dropped after the test, and so are the roles that it created.
    """
    databases = []
    shared_cluster = cluster

    def create(cluster=cluster, name=None, extension=True):
        databases.append(Database(cluster, name, extension,
                                  admin if cluster is shared_cluster else None))
        return databases[-1]

    with psycopg.connect(host=cluster.host, user="postgres", autocommit=True) as admin:
        roles = "SELECT rolname FROM pg_roles"
        earlier_roles = set(admin.execute(roles))
        yield create
        for database in databases:
            database.close()
        fail_on_crash(cluster)
        for database in databases:
            if database.cluster is cluster:
                database.drop()
        for role, in set(admin.execute(roles)) - earlier_roles:
            admin.execute(sql.SQL("DROP OWNED BY {0}; DROP ROLE {0}").format(sql.Identifier(role)))


@pytest.fixture
def db(new_database):
    """A fresh database with the extension."""
    return new_database()


@pytest.fixture
def conn(db):
    """The superuser's connection to db."""
    return db.conn


@pytest.fixture
def start(db):
    """start(connection, query) returns a Statement, once that has ended or waits for a lock."""
    observer = db.connect()
    with contextlib.ExitStack() as stack:
        yield lambda connection, query: stack.enter_context(Statement(connection, query, observer))


@pytest.fixture(scope="session")
def require(stage):
    """require("postgres_fdw") skips the test where the server lacks that extension."""
    def check(*extensions):
        for name in extensions:
            if not stage.has_extension(name):
                pytest.skip(f"this PostgreSQL {stage.build.major} has no {name}")
    return check


@pytest.fixture
def new_cluster(stage, require):
    """new_cluster({setting: value}) starts a cluster that lasts until the test ends.

    new_cluster(primary=cluster) starts a hot standby of that cluster.
    """
    with contextlib.ExitStack() as stack:
        def start(settings=None, primary=None):
            require(*re.findall(r"\w+", (settings or {}).get("shared_preload_libraries", "")))
            cluster = stack.enter_context(Cluster(stage, settings, primary))
            stack.callback(fail_on_crash, cluster)
            return cluster

        yield start


@pytest.fixture
def cron_db(new_cluster, new_database):
    """A database with the extension and a running pg_cron, in a cluster of its own."""
    database = new_database(new_cluster({"shared_preload_libraries": "pg_cron"}), "postgres")
    database.conn.execute("CREATE EXTENSION pg_cron")
    return database


@pytest.fixture
def replication(new_cluster, new_database):
    """Two databases with the extension, of which one can subscribe to the other's tables."""
    cluster = new_cluster(LogicalReplication.SETTINGS)
    return LogicalReplication(new_database(cluster), new_database(cluster))


@pytest.fixture(scope="session")
def shared():
    """The folder of outside sample files."""
    path = Path(os.environ.get("RECONCILE_SHARED") or CHECKOUT.parent / "shared")
    if not path.is_dir():
        pytest.skip(f"needs the sample files in {path}; set RECONCILE_SHARED")
    return path.resolve()
