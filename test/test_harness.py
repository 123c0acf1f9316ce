"""Tests the promises of the harness that the other tests rely on."""

import os
import signal
import subprocess
import time

import psycopg
import pytest

from harness.cluster import Cluster


def test_cluster_is_private(db):
    assert db.conn.execute("SHOW listen_addresses").fetchone() == ("",)
    assert db.cluster.directory.stat().st_mode & 0o077 == 0
    assert db.conn.execute("SHOW server_encoding").fetchone() == ("UTF8",)


def test_only_entry_points_are_exported(stage):
    if stage.build.flavor == "coverage":
        pytest.skip("gcov's runtime exports names of its own")
    library = f"{stage.root}{stage.build.config('pkglibdir')}/reconcile.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    names = {name for name in symbols.split() if not name.startswith("_")}
    functions = {name.removeprefix("pg_finfo_") for name in names if name.startswith("pg_finfo_")}
    others = {"Pg_magic_func", "reconcile_build_worker", "reconcile_monitor_worker"}
    assert names == others | functions | {f"pg_finfo_{name}" for name in functions}


@pytest.mark.parametrize("repeat", range(2))
def test_roles_do_not_outlive_a_test(db, repeat):
    assert db.create_role("visitor").execute("SHOW is_superuser").fetchone() == ("off",)


def test_a_crash_is_noticed(stage):
    with Cluster(stage) as cluster:
        with psycopg.connect(host=cluster.host, user="postgres", autocommit=True) as conn:
            assert cluster.crash_report() == ""
            os.kill(conn.info.backend_pid, signal.SIGKILL)
        deadline = time.monotonic() + 30
        while not (report := cluster.crash_report()) and time.monotonic() < deadline:
            time.sleep(0.05)
    assert "terminated by signal 9" in report
    assert not cluster.directory.exists()
