"""Runs a plan's steps one by one, and watches what the server does in each."""

import re
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from psycopg.rows import namedtuple_row

Cost = namedtuple("Cost", "lock rewrite scan")

LOCKS = [None, "AccessShareLock", "RowShareLock", "RowExclusiveLock", "ShareUpdateExclusiveLock",
         "ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock"]

PART = r'(?:"(?:[^"]|"")+"|\w+)'
NAME = rf"({PART}(?:\.{PART})?)"
TARGET = re.compile("|".join(f"^{pattern}" for pattern in (
    rf"(?:ALTER|CREATE|DROP|LOCK|REFRESH|COMMENT ON) (?:MATERIALIZED |FOREIGN )?"
    rf"(?:TABLE|VIEW|SEQUENCE|TYPE) (?:ONLY )?{NAME}",
    rf"(?:ALTER|COMMENT ON|DROP) INDEX (?:CONCURRENTLY )?{NAME}",
    rf"(?:GRANT|REVOKE) .*? ON (?:TABLE |SEQUENCE )?{NAME}",
    rf"COMMENT ON COLUMN {NAME}\.",
    rf"(?:CREATE|DROP|COMMENT ON) (?:UNIQUE )?(?:INDEX|TRIGGER|POLICY|CONSTRAINT) .*?"
    rf"\bON (?:ONLY )?{NAME}",
    rf"SELECT .*? FROM (?:ONLY )?{NAME}")), re.MULTILINE)

# An index's scans count too: a foreign key may be checked through one.
STORAGE = """
    SELECT oid, CASE relkind WHEN 'r' THEN relfilenode END, pg_stat_get_xact_numscans(oid)
    FROM pg_class WHERE relkind IN ('r', 'i') AND relnamespace = 'public'::regnamespace"""
FAMILY = """SELECT oid FROM pg_class WHERE oid = to_regclass('public.t')
            OR oid IN (SELECT relid FROM pg_partition_tree(to_regclass('public.t')))"""


def plan(conn, document, online=False, strategy=None, allow_lossy=False):
    """The STRICT plan for t."""
    return conn.cursor(row_factory=namedtuple_row).execute(
        "SELECT * FROM reconcile.plan('t', %s::jsonb, 'STRICT', %s, %s, %s)",
        [document, strategy, allow_lossy, online]).fetchall()


def migrate(conn, document, **consents):
    """Migrates t under STRICT, and returns the steps."""
    arguments = "".join(f", {name} => {value}" for name, value in consents.items())
    return conn.cursor(row_factory=namedtuple_row).execute(
        f"SELECT * FROM reconcile.migrate('t', %s::jsonb, 'STRICT'{arguments})",
        [document]).fetchall()


def _targets(conn, step):
    names = [match[match.lastindex] for match in TARGET.finditer(step.sql)]
    return {oid for oid, in conn.execute(
        "SELECT to_regclass(name)::oid FROM unnest(%s::text[]) AS name", [names])}


def _strongest(conn, pid, relations):
    held = conn.execute("SELECT relation, mode FROM pg_locks WHERE pid = %s", [pid])
    return max((mode for oid, mode in held if oid and oid in relations), key=LOCKS.index,
               default=None)


def observe(conn, step):
    """Runs a transactional step, and returns its real Cost.

    The lock is the strongest on what the step names, or on t if that is stronger.
    """
    relations = _targets(conn, step) | {oid for oid, in conn.execute(FAMILY)}
    with conn.transaction():
        before = {oid: rest for oid, *rest in conn.execute(STORAGE)}
        conn.execute(step.sql)
        lock = _strongest(conn, conn.info.backend_pid, relations | _targets(conn, step))
        kept = [(before[oid], rest) for oid, *rest in conn.execute(STORAGE) if oid in before]
    return Cost(lock, any(old[0] != new[0] for old, new in kept),
                any(old[1] != new[1] for old, new in kept))


@contextmanager
def held_up(conn, writer, statement):
    """Starts a statement that waits for an open writing transaction, which ends with the block.

    Gives the statement's Future.
    """
    with ThreadPoolExecutor(1) as pool, writer.transaction():
        writer.execute("LOCK t IN ROW EXCLUSIVE MODE")
        future = pool.submit(conn.execute, statement)
        while not writer.execute("SELECT pg_blocking_pids(%s)",
                                 [conn.info.backend_pid]).fetchone()[0]:
            assert not future.done(), f"it did not wait ({future.exception()}): {statement}"
            time.sleep(0.001)
        yield future


def observe_concurrent(conn, writer, step):
    """The same for a step that commits as it goes. Building an index is its scan."""
    relations = {oid for oid, in conn.execute(FAMILY)}
    before = {oid: file for oid, file, _ in conn.execute(STORAGE)}
    with held_up(conn, writer, step.sql) as future:
        lock = _strongest(writer, conn.info.backend_pid, relations)
    future.result()
    after = {oid: file for oid, file, _ in conn.execute(STORAGE)}
    return Cost(lock, any(after.get(oid, file) != file for oid, file in before.items()),
                bool(set(after) - set(before)))


def run_checked(conn, writer, steps):
    """Runs the steps, compares each with its prediction, and returns the number of rewrites."""
    for step in steps:
        cost = observe(conn, step) if step.transactional else observe_concurrent(conn, writer, step)
        assert Cost(step.lock, step.rewrite, step.scan) == cost, (
            f"predicted {step.lock}, rewrite={step.rewrite}, scan={step.scan}, "
            f"but saw {cost}: {step.sql}")
    return sum(step.rewrite for step in steps)


def show(steps):
    return "".join(f"{step.sql};\n" for step in steps)
