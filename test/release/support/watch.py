"""Runs the rows of plan_all one by one, and watches the locks and rewrites of the server."""

from collections import Counter
from itertools import groupby

from migrate.support.steps import LOCKS

RELATIONS = """
    SELECT oid, format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class
    WHERE relkind IN ('r', 'p', 'v', 'm', 'S')
      AND relnamespace::regnamespace::text IN ('public', 'app', 'extra')"""
FILES = "SELECT oid, relfilenode FROM pg_class WHERE relkind = 'r' AND oid = ANY (%s::oid[])"
# A default that calls nextval takes the lock of any INSERT, which no plan lists.
HELD = """
    SELECT relation, mode FROM pg_locks
    WHERE pid = pg_backend_pid() AND mode <> 'AccessShareLock' AND relation = ANY (%s::oid[])
      AND NOT (mode = 'RowExclusiveLock' AND relation IN (SELECT seqrelid FROM pg_sequence))"""


def _strongest(locks):
    return dict(sorted(locks, key=lambda lock: LOCKS.index(lock[1])))


def _beyond(locks, others):
    return {name: mode for name, mode in locks.items()
            if LOCKS.index(mode) > LOCKS.index(others.get(name))}


def run_watched(conn, plan):
    """Runs the plan in its transactions, and returns what was not as predicted, gravest first."""
    names = dict(conn.execute(RELATIONS).fetchall())
    oids = list(names)
    files = dict(conn.execute(FILES, [oids]).fetchall())
    rewrites, transactions = Counter(), []
    for _, steps in groupby(plan, lambda step: step.transaction):
        transactions.append([])
        with conn.transaction():
            conn.execute("SET LOCAL check_function_bodies = off")  # as the script does
            for step in steps:
                conn.execute(step.sql)
                transactions[-1].append((step, conn.execute(HELD, [oids]).fetchall()))
                earlier, files = files, dict(conn.execute(FILES, [oids]).fetchall())
                # The server rewrites an inheritance child for its parent, and again for itself.
                rewrites.update((oid, names[oid].endswith("_child") and names[oid] == step.target)
                                for oid in files if files[oid] != earlier[oid])
    names.update(conn.execute(RELATIONS).fetchall())

    faults = [f"rewritten more than once: {names[oid]}"
              for (oid, _), count in rewrites.items() if count > 1]
    needless = []
    for steps in transactions:
        predicted, missed = {}, {}
        for step, held in steps:
            predicted = _strongest([*predicted.items(), *step.locks.items()])
            taken = _strongest((names[oid], mode) for oid, mode in held)
            if new := _beyond(_beyond(taken, predicted), missed):
                faults.append(f"locks that were not predicted: {new} by {step.sql}")
                missed.update(new)
        if extra := _beyond(predicted, taken):
            needless.append(f"locks that were not taken: {extra} by "
                            f"{[step.sql for step, _ in steps if step.locks.keys() & extra]}")
    return faults + needless
