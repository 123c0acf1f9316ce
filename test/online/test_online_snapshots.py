"""A transaction sees the same rows whether it first reads the table before or after the swap."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.queries import column

from .busy import (TABLES, assert_sound, both, committed_at_the_swap, differing_rows, document,
                   held_before_the_swap, migrate_online, traffic)

BIGINT = {"id": {"type": "bigint"}}

# Each is followed by a snapshot. Some versions live only from one to the next.
WRITES = ["UPDATE {} SET n = -1 WHERE id < 50", "UPDATE {} SET n = -2 WHERE id < 9",
          "DELETE FROM {} WHERE id IN (1, 100)", "UPDATE {} SET id = 1 WHERE id = 200",
          "INSERT INTO {} (id, body) VALUES (-1, repeat('z', 9000))",
          "DELETE FROM {} WHERE id = -1"]


def test_snapshots_from_before_the_swap_see_their_own_rows(db):
    db.conn.execute(TABLES)
    readers = [db.connect() for _ in WRITES]
    with held_before_the_swap(db, document(db.conn, **BIGINT)):
        for write, reader in zip(WRITES, readers):
            with db.conn.transaction():
                both(db.conn, write)
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    db.conn.execute("VACUUM t")
    for reader in readers:
        reader.execute("SET LOCAL enable_seqscan = off")
        by_index = "SELECT n FROM {} WHERE id < 3 ORDER BY id"
        assert column(reader, by_index.format("t")) == column(reader, by_index.format("mirror"))
        assert differing_rows(reader) == []
        reader.execute("COMMIT")
    assert_sound(db.conn)


@pytest.mark.parametrize("isolation", [psycopg.IsolationLevel.REPEATABLE_READ,
                                       psycopg.IsolationLevel.SERIALIZABLE])
def test_no_reader_is_misled_and_no_writer_fails(db, isolation):
    db.conn.execute(TABLES)
    reader, stop, wrong = db.connect(prepare_threshold=None), threading.Event(), []

    def read():
        with reader:
            while not stop.is_set():
                reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(0.02)")
                wrong.extend(differing_rows(reader))
                reader.execute("COMMIT")

    with traffic(db, isolation), ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            for wide in ("bigint", "int", "bigint"):
                migrate_online(db.conn, document(db.conn, id={"type": wide}))
        finally:
            stop.set()
        reading.result()
    assert wrong == []
    assert_sound(db.conn)


def test_a_swap_that_fails_at_its_very_end_starts_the_copy_again(db):
    """The last writes are backdated by then, which no rollback undoes."""
    db.conn.execute(TABLES + """;
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
        CREATE TRIGGER refuse BEFORE UPDATE ON reconcile.online_jobs
            FOR EACH ROW WHEN (NEW.phase = 3) EXECUTE FUNCTION refuse()""")
    requested = document(db.conn, **BIGINT)
    with pytest.raises(psycopg.errors.RaiseException):
        committed_at_the_swap(db, requested, "UPDATE t SET id = -id WHERE id < 9;"
                                             "UPDATE mirror SET id = -id WHERE id < 9")
    db.conn.execute("DROP TRIGGER refuse ON reconcile.online_jobs")
    migrate_online(db.conn, requested)
    assert_sound(db.conn)


def test_an_old_version_leads_to_the_latest(db):
    """SELECT FOR UPDATE follows these links in READ COMMITTED, and so does currtid2."""
    db.conn.execute(TABLES)
    reader = db.connect()
    with held_before_the_swap(db, document(db.conn, **BIGINT)):
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        db.conn.execute("UPDATE t SET n = -1 WHERE id = 1; UPDATE t SET n = -2 WHERE id = 1")
        db.conn.execute("UPDATE t SET n = -3 WHERE id = 1")
    old = column(reader, "SELECT ctid::text FROM t WHERE id = 1")
    assert column(db.conn, "SELECT currtid2('t', %s::tid)::text", *old) == column(
        db.conn, "SELECT ctid::text FROM t WHERE id = 1") != old
