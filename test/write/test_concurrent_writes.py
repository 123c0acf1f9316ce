"""Tests that a write does not wait for a lock only in order to analyze its target."""

import pytest

from harness.queries import value

PARTITIONED = """
    CREATE TABLE t (id integer, note text) PARTITION BY RANGE (id);
    CREATE TABLE branch PARTITION OF t DEFAULT PARTITION BY RANGE (id);
    CREATE TABLE leaf PARTITION OF branch DEFAULT;
    INSERT INTO t SELECT generate_series(1, 1000)"""


@pytest.mark.parametrize("busy", ["branch", "leaf"])
def test_a_write_does_not_wait_to_analyze_a_partition(db, conn, start, busy):
    conn.execute(PARTITIONED)
    write = "SELECT written FROM reconcile.write_query('t', 'SELECT 0 AS id', 'APPEND')"
    analyzed = "SELECT EXISTS (SELECT FROM pg_stats WHERE tablename = 't')"
    other = db.connect()
    with other.transaction():
        # VACUUM and CREATE INDEX CONCURRENTLY hold this lock, which lets rows be written.
        other.execute(f"LOCK ONLY {busy} IN SHARE UPDATE EXCLUSIVE MODE")
        writing = start(conn, write)
        assert writing.ended
        assert writing.result().fetchone() == (1,)
    assert not value(conn, analyzed)
    conn.execute(write)
    assert value(conn, analyzed)
