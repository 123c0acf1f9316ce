"""Tests the properties of infer_schema on random JSON objects, with fixed seeds."""

import json
import random
from decimal import Decimal

SEEDS = range(100)
KEYS = ["a", "A", "b", "c", "d.e", "it's \"x\"", "größe", "select"]
ODD_KEYS = ["", "xmin", "payload", "é" * 40]
SCALARS = [["0", "-7", "2147483647"], ["1", "2147483648", "-9223372036854775808"],
           ["1", "1.50", "1e-30", "9223372036854775808"], ["true", "false"],
           ['""', '" "', '"1"', '"null"', '"NULL"', '"2026-01-01"', r'"a\"\\{,}\n"', '"日本"']]


def random_value(rng, path):
    """JSON text. Its form mostly depends on the path alone, as in real events."""
    if rng.random() < 0.1:
        return "null"
    form = rng if rng.random() < 0.03 else random.Random(str(path))
    kind = form.choice("oasss" if len(path) < 4 else "s")
    if kind == "o":
        return random_object(rng, path, KEYS + ODD_KEYS * (rng.random() < 0.1))
    if kind == "a":
        return f"[{','.join(random_value(rng, path + (0,)) for _ in range(rng.randint(0, 3)))}]"
    return rng.choice(form.choice(SCALARS))


def random_object(rng, path, keys):
    return "{%s}" % ",".join(f"{json.dumps(key)}:{random_value(rng, path + (key,))}"
                             for key in keys if rng.random() < 0.7)


def random_rows(seed, keys=KEYS):
    rng = random.Random(seed)
    return [random_object(rng, (seed,), keys) for _ in range(rng.randint(1, 8))]


def parse(text):
    return json.loads(text, parse_float=Decimal)


def infer(conn, rows):
    return conn.execute("SELECT reconcile.infer_schema(value) FROM unnest(%s::jsonb[]) AS value",
                        [rows]).fetchone()[0]


def holds(type, value):
    if value is None or type == "jsonb":
        return True
    if isinstance(type, str) and type.endswith("[]"):
        type = {"elementType": type[:-2]}
    if isinstance(type, str):
        if isinstance(value, (bool, str)):
            return type == ("text" if isinstance(value, str) else "boolean")
        if type == "numeric":
            return isinstance(value, (int, Decimal))
        limit = {"integer": 2 ** 31, "bigint": 2 ** 63}.get(type, 0)
        return isinstance(value, int) and -limit <= value < limit
    if "elementType" in type:
        return isinstance(value, list) and all(holds(type["elementType"], item) for item in value)
    fields = {field["name"]: field for field in type["fields"]}
    return isinstance(value, dict) and value.keys() <= fields.keys() and all(
        field["nullable"] if value.get(name) is None else holds(field["type"], value[name])
        for name, field in fields.items())


def test_the_schema_holds_every_object_and_no_narrower_one_does(conn):
    for seed in SEEDS:
        rows = random_rows(seed)
        schema, objects = infer(conn, rows), list(map(parse, rows))
        assert all(holds(schema, row) for row in objects), seed
        for field in schema["fields"]:
            values = [row.get(field["name"]) for row in objects]
            assert field["nullable"] == (None in values), seed
            narrower = {"bigint": ["integer"], "numeric": ["bigint"],
                        "jsonb": ["numeric", "text", "boolean"]}.get(str(field["type"]), [])
            if any(value is not None for value in values):
                assert not any(all(holds(type, v) for v in values) for type in narrower), seed


def test_the_order_of_the_rows_does_not_matter(conn):
    for seed in SEEDS:
        rows = random_rows(seed)
        assert infer(conn, rows) == infer(conn, random.Random(seed).sample(rows, len(rows))), seed


def comparable(value):
    """The value without its null keys, and with its scalars' kinds and digits made to count."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items() if item is not None}
    return list(map(comparable, value)) if isinstance(value, list) else repr(value)


def load_events(conn, rows):
    """Fills the table events, and returns its schema as inferred with "from"."""
    conn.execute("DROP TABLE IF EXISTS events; CREATE TABLE events (n serial, payload jsonb)")
    conn.execute("INSERT INTO events (payload) SELECT unnest(%s::jsonb[])", [rows])
    return conn.execute(
        "SELECT reconcile.infer_schema(payload, 'payload') FROM events").fetchone()[0]


def assert_same_objects(rows, typed_rows, schema, seed):
    keys = {field["name"]: field["from"][1] for field in schema["fields"]}
    restored = [{key: parse(text)[name] for name, key in keys.items()} for text, in typed_rows]
    assert comparable(restored) == comparable(list(map(parse, rows))), seed


def test_every_object_conforms_without_loss(conn):
    for seed in SEEDS:
        rows = random_rows(seed, KEYS + ODD_KEYS)
        schema = load_events(conn, rows)
        conformed = conn.execute("SELECT reconcile.conform_to_jsonb('events', %s::jsonb)::text",
                                 [json.dumps(schema)])
        assert_same_objects(rows, conformed, schema, seed)


def test_every_object_migrates_without_loss(conn):
    for seed in SEEDS[:40]:
        rows = random_rows(seed, KEYS + ODD_KEYS)
        schema = load_events(conn, rows)
        conn.execute("SELECT reconcile.migrate('events', %s::jsonb)", [json.dumps(schema)])
        migrated = conn.execute("SELECT to_jsonb(events)::text FROM events ORDER BY n")
        assert_same_objects(rows, migrated, schema, seed)
