"""Tests that no value changes when a random JSON feed is inferred and written in batches.

The model is the list of the events that were accepted. In a calm feed each key keeps to one kind of
value, and no batch may be refused. $RECONCILE_ROUNDS is the number of feeds of each sort, and
$RECONCILE_SEED the first one's seed.
"""

import json
import random
from collections import Counter
from decimal import Decimal

import psycopg
import pytest

from harness.cases import seed_range

SEEDS = seed_range(rounds=25)
BATCHES = 6

# The landing table has the columns "line" and "body" itself, and no column can be named xmin.
KEYS = ["a", "b", "Order ID", "line", "body", "xmin", "k" * 63 + "_north", "k" * 63 + "_south"]

# The values are JSON text, so that no number passes through a float.
KINDS = {
    "number": ["0", "7", "-12", "40000", "3000000000", "12345678901234567890123", "1.5", "2.50",
               "0.1234567890123456789"],
    "string": ['"7"', '"007"', '"1.5"', '"true"', '"yes"', '""', '" 7"', '"null"', '"x"',
               '"2026-01-02"', '"{\\"x\\": 1}"', '"[1]"', '"1e3"'],
    "boolean": ["true", "false"],
    "numbers": ["[]", "[1, 2]", "[1, null]", "[3000000000]", "[0.5]"],
    "strings": ["[]", '["007"]', '["a", ""]', '["1", null]'],
    "object": ["{}", '{"x": 1}', '{"x": 1.5, "y": "007"}', '{"y": "7", "z": {"deep": [true]}}'],
}


def parse(text):
    return json.loads(text, parse_int=Decimal, parse_float=Decimal)


def canonical(value):
    """A form in which true is not 1, and a key that holds null is the same as none."""
    if isinstance(value, dict):
        return {key: canonical(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [canonical(item) for item in value]
    return (type(value), value)


def spells(text, value):
    """Whether a string is the JSON text of a value that is no string."""
    if not isinstance(text, str) or isinstance(value, str) or value is None:
        return False
    if isinstance(value, Decimal):
        return text == str(value)
    try:
        return text == text.strip() and canonical(parse(text)) == canonical(value)
    except ValueError:
        return False


def survived(sent, stored, column_type):
    """Outside jsonb, a value and its exact spelling may stand for each other."""
    if canonical(sent) == canonical(stored):
        return True
    if column_type == "jsonb":
        return False
    if isinstance(sent, list) and isinstance(stored, list):
        return len(sent) == len(stored) and all(
            survived(one, other, column_type) for one, other in zip(sent, stored))
    return spells(sent, stored) or spells(stored, sent)


class Feed:
    def __init__(self, seed, calm):
        self.random = random.Random(seed)
        self.calm = calm
        self.kinds = {key: self.random.choice(list(KINDS)) for key in self.random.sample(KEYS, 4)}
        self.accepted, self.names, self.log = [], {}, []

    def batch(self):
        if not self.calm and self.random.random() < 0.6:
            self.kinds[self.random.choice(list(self.kinds))] = self.random.choice(list(KINDS))
        choices = {}
        for key, kind in self.kinds.items():
            values = self.random.sample(KINDS[kind], 2)
            stray = self.random.choice(KINDS[self.random.choice(list(KINDS))])
            choices[key] = self.random.choice([
                values, values, values[:1], [*values, "null", None], ["null"], [None],
                values if self.calm else [*values, stray]])
        events = []
        for _ in range(3):
            pairs = {key: self.random.choice(values) for key, values in choices.items()}
            pairs["id"] = str(len(self.accepted) + len(events))
            events.append("{" + ", ".join(f"{json.dumps(key)}: {value}"
                                          for key, value in pairs.items() if value) + "}")
        return events

    def load(self, conn):
        """Writes the next batch, and returns the outcome's name."""
        events = self.batch()
        self.log.append(" ".join(events))
        conn.execute("DELETE FROM landing")
        conn.execute("INSERT INTO landing SELECT -1, unnest(%s::jsonb[])", [events])
        document, = conn.execute(
            "SELECT reconcile.infer_schema(body, 'body')::text FROM landing").fetchone()
        try:
            conn.execute("""SELECT reconcile.write('t', 'landing', 'APPEND', evolve => true,
                                                   requested => %s::jsonb)""", [document])
        except psycopg.DatabaseError as error:
            assert not self.calm, f"refused: {error}"
            assert error.sqlstate[:2] == "22" or error.sqlstate in ("42804", "42846"), error
            self.log[-1] += " (refused)"
            return "refused"
        for field in json.loads(document)["fields"]:
            assert self.names.setdefault(field["from"][1], field["name"]) == field["name"]
        self.accepted += map(parse, events)
        return "written"

    def check(self, conn):
        types = dict(conn.execute("""SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
                                     WHERE attrelid = 't'::regclass AND attnum > 0"""))
        assert sorted(types) == sorted(self.names.values())
        rows = [parse(row) for row, in conn.execute("SELECT to_jsonb(t)::text FROM t ORDER BY id")]
        assert len(rows) == len(self.accepted)
        for event, row in zip(self.accepted, rows):
            for key, name in self.names.items():
                assert survived(event.get(key), row[name], types[name]), (
                    f"{key}: {event.get(key)!r} is stored as the {types[name]} {row[name]!r}")


@pytest.mark.parametrize("calm", [True, False], ids=["calm", "drifting"])
def test_random_feeds(conn, calm):
    conn.execute("CREATE TABLE landing (line integer, body jsonb)")
    outcomes, failures = Counter(), []
    for seed in SEEDS:
        conn.execute("DROP TABLE IF EXISTS t")
        feed = Feed(seed, calm)
        try:
            for _ in range(BATCHES):
                outcomes[feed.load(conn)] += 1
                feed.check(conn)
        except (AssertionError, psycopg.Error) as error:
            failures.append("\n".join([f"=== seed {seed}: {error}", *feed.log]))
    print(outcomes)
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    if len(SEEDS) >= 25 and not calm:
        assert outcomes["written"] > outcomes["refused"] > 0
