"""Tests that over several drifting batches no row is lost, and no value changes.

The batches are random, with fixed seeds. Each row has a serial number, by which it is found again.
"""

import datetime
import itertools
import random
import re
from decimal import Decimal

import pytest

from harness.cases import seed_range
from harness.documents import field
from harness.queries import column, value
from load.feeds import load, stage, stage_events

# What a column's values are in each of its ages. A feed moves on to a later one now and then.
AGES = {
    "item_count": [lambda rng: rng.randint(-9, 99), lambda rng: rng.randint(0, 2 ** 40),
                   lambda rng: Decimal(rng.randint(1, 9999)) / 4],
    "zip_code": [lambda rng: rng.randint(10000, 99999), lambda rng: f"0{rng.randint(1000, 9999)}"],
    "is_open": [lambda rng: rng.random() < 0.5, lambda rng: rng.choice(["maybe", True])],
    "due_day": [lambda rng: f"2026-01-{rng.randint(10, 28)}", lambda rng: "2026-01-10T08:30:00"],
    "free_text": [lambda rng: rng.choice(["a b", "NA", "it's", "ü"]),
                  lambda rng: rng.randint(1, 9)]}
TARGET = """CREATE TABLE t (row_key int PRIMARY KEY, serial_no int, free_text text
            CHECK (free_text <> 'ü'))"""


def spelled(name, style):
    words = name.split("_")
    return [name, " ".join(words).title(), words[0] + words[1].title()][style]


def as_text(item):
    return str(item).lower() if isinstance(item, bool) else item if item is None else str(item)


def is_same(stored, source):
    if isinstance(stored, datetime.date):
        return datetime.datetime.fromisoformat(str(stored)) == datetime.datetime.fromisoformat(
            source)
    if isinstance(stored, Decimal):
        return stored == Decimal(str(source)) and not re.match(r"0\d", str(source))
    return as_text(stored) == as_text(source) or (stored, source) == (Decimal(source), source)


def batches(rng):
    ages, numbers = {name: 0 for name in rng.sample(list(AGES), 2)}, itertools.count(1)
    for _ in range(5):
        name = rng.choice(list(AGES))
        ages[name] = min(ages.get(name, -1) + 1, len(AGES[name]) - 1)
        present = rng.sample(list(ages), rng.randint(1, len(ages)))
        yield [{"row_key": rng.randint(1, 60), "serial_no": next(numbers)} | {
            name: rng.choice([None] + [rng.choice(AGES[name][:ages[name] + 1])(rng)] * 9)
            for name in present} for _ in range(30)]


def stage_batch(conn, rng, rows):
    style = rng.randrange(3)
    named = [{spelled(name, style): item for name, item in row.items()} for row in rows]
    if rng.random() < 0.5:
        stage(conn, named[0], *([as_text(item) for item in row.values()] for row in named))
    else:
        stage_events(conn, *({name: float(item) if isinstance(item, Decimal) else item
                              for name, item in row.items()} for row in named))


def rejected_numbers(conn):
    if value(conn, "SELECT to_regclass('t_rejects')") is None:
        return []
    return [int(item) for row in column(conn, "DELETE FROM t_rejects RETURNING source_row")
            for name, item in row.get("payload", row).items() if name.lower().startswith("serial")]


@pytest.mark.parametrize("mode", ["APPEND", "UPDATE"])
def test_every_row_is_written_rejected_or_superseded(conn, mode):
    seen = {"written": 0, "rejected": 0}
    for seed in seed_range(12):
        rng = random.Random(f"{seed} {mode}")
        conn.execute(f"DROP TABLE IF EXISTS t, t_rejects; {TARGET}")
        for rows in batches(rng):
            if mode == "APPEND":
                conn.execute("DELETE FROM t WHERE row_key > 5")
            stage_batch(conn, rng, rows)
            latest = {"latest_by": "serial_no"} if mode == "UPDATE" else {}
            result = load(conn, mode=mode, max_rejected=1, **latest)
            cursor = conn.execute("SELECT * FROM t WHERE serial_no >= %s", [rows[0]["serial_no"]])
            written = {row[1]: dict(zip([c.name for c in cursor.description], row))
                       for row in cursor}
            rejected = rejected_numbers(conn)
            assert (len(written), len(rejected)) == (result.written, result.rejected), seed
            for row in rows:
                number = row["serial_no"]
                superseded = latest and any(
                    other["row_key"] == row["row_key"] and other["serial_no"] > number and
                    other["serial_no"] in [*written, *rejected] for other in rows)
                assert (number in written) + rejected.count(number) == 1 or superseded, (seed, row)
                assert number not in written or all(
                    is_same(written[number].get(name), item)
                    for name, item in row.items()), (seed, row)
            seen = {name: count + getattr(result, name) for name, count in seen.items()}
    assert min(seen.values()) > 0


def test_a_rescued_row_can_be_put_together_again(conn):
    request = [field("serial_no"), field("rest", "jsonb", rescue=True)]
    for seed in seed_range(6):
        rng = random.Random(seed)
        conn.execute("DROP TABLE IF EXISTS t")
        for rows in batches(rng):
            stage_batch(conn, rng, rows)
            load(conn, mode="OVERWRITE", requested=request)
            for (number, rest), source in zip(conn.execute("TABLE t").fetchall(),
                                              column(conn, "SELECT to_jsonb(feed) FROM feed"),
                                              strict=True):
                source = source.get("payload") or {k: v for k, v in source.items() if v is not None}
                key, = (name for name in source if name.lower().startswith("serial"))
                assert rest.get("payload", rest) | {key: type(source[key])(number)} == source, seed
