"""Tests the properties of merging on random schemas, with fixed seeds."""

import itertools
import random

import pytest
from psycopg.types.json import Jsonb

SEEDS = range(150)

# Each type holds those before it.
CHAINS = [["short", "int", "long", "numeric(30,2)", "numeric"],
          ["varchar(5)", "varchar(20)", "string"],
          ["timestamp(0)", "timestamp(3)", "timestamp_ntz"],
          ["real", "double"]]


def random_type(rng, path):
    """A type whose form depends on the path alone, so that any two of one path can merge."""
    form = random.Random(str(path))
    kind = form.choice(["struct", "array", "map", None, None]) if len(path) < 4 else None
    if kind == "struct":
        return {"kind": kind, "fields": random_fields(rng, path)}
    if kind == "array":
        return {"kind": kind, "elementType": random_type(rng, path + ("element",))}
    if kind == "map":
        return {"kind": kind, "keyType": "text", "valueType": random_type(rng, path + ("value",))}
    return rng.choice(form.choice(CHAINS))


def random_fields(rng, path):
    return [{"name": rng.choice([name, name.upper()]), "type": random_type(rng, path + (name,)),
             "nullable": rng.random() < 0.3, "description": str(rng.random())}
            for name in rng.sample(["a", "b", "c", "d", "e.f", "g h"], rng.randint(0, 5))]


def walk(node, path=()):
    """(lower-case path, field or None, type) for all that is inside a document or type."""
    if isinstance(node, str):
        return
    inner = [(field["name"].lower(), field, field["type"]) for field in node.get("fields", [])]
    inner += [(key, None, node[key]) for key in ("elementType", "valueType") if key in node]
    for step, field, type in inner:
        yield path + (step,), field, type
        if isinstance(type, str) and type.endswith("[]"):
            type = {"elementType": type[:-2]}
        yield from walk(type, path + (step,))


def fields_of(schema):
    return {path: field for path, field, _ in walk(schema) if field}


def widest(schemas):
    """The widest primitive at each path."""
    order = list(itertools.chain(*CHAINS))
    found = [(order.index(type), path, type) for schema in schemas
             for path, _, type in walk(schema) if type in order]
    return {path: type for _, path, type in sorted(found)}


def random_schemas(seed, count):
    rng = random.Random(seed)
    schemas = [{"fields": random_fields(rng, (seed,)), "version": 1} for _ in range(count)]
    for schema in schemas:
        fields = fields_of(schema).values()
        for field, number in zip(fields, rng.sample(range(1000), len(fields))):
            field["id"] = number
        schema["highestFieldId"] = 1000
    return schemas


@pytest.fixture
def merge(conn):
    return lambda base, incoming, keep_wider=True: conn.execute(
        "SELECT reconcile.merge_schemas(%s, %s, keep_wider => %s)",
        [Jsonb(base), Jsonb(incoming), keep_wider]).fetchone()[0]


@pytest.fixture
def merge_all(conn):
    return lambda schemas: conn.execute(
        "SELECT reconcile.merge_schemas_agg(value) FROM jsonb_array_elements(%s)",
        [Jsonb(list(schemas))]).fetchone()[0]


def test_a_schema_merged_with_itself_is_unchanged(merge):
    for seed in SEEDS:
        schema, = random_schemas(seed, 1)
        assert merge(schema, schema, keep_wider=False) == schema, seed


def test_merging_keeps_every_field_of_both(merge):
    for seed in SEEDS:
        base, incoming = random_schemas(seed, 2)
        merged = merge(base, incoming)
        before, after = fields_of(base), fields_of(merged)
        assert after.keys() == before.keys() | fields_of(incoming).keys(), seed
        assert [path for path in after if path in before] == list(before), seed
        assert widest([merged]) == widest([base, incoming]), seed
        for path, field in before.items():
            assert {**after[path], "type": None} == {**field, "type": None}, seed
        assert all(field["nullable"] for field in merged["fields"][len(base["fields"]):]), seed
        changed = after.keys() != before.keys() or widest([merged]) != widest([base])
        assert merged["version"] == 1 + changed, seed
        assert merge(merged, incoming) == merge(merged, base) == merged, seed


def test_ids_are_unique_and_stable(merge):
    for seed in SEEDS:
        schema, *feed = random_schemas(seed, 4)
        for incoming in feed:
            before = {path: field["id"] for path, field in fields_of(schema).items()}
            highest = schema["highestFieldId"]
            schema = merge(schema, incoming)
            after = {path: field["id"] for path, field in fields_of(schema).items()}
            assert before.items() <= after.items(), seed
            fresh = sorted(after[path] for path in after.keys() - before.keys())
            assert fresh == list(range(highest + 1, schema["highestFieldId"] + 1)), seed


def not_null(schemas, path):
    """Does every schema that has the field's parent have the field, and not nullable?"""
    around = [schema for schema in schemas
              if len(path) == 1 or any(other == path[:-1] for other, _, _ in walk(schema))]
    return all(not fields_of(schema).get(path, {"nullable": True})["nullable"] for schema in around)


def test_the_aggregate_holds_all_in_any_order(merge_all):
    for seed in SEEDS[:50]:
        schemas = random_schemas(seed, 3)
        wanted = {path: not_null(schemas, path) for schema in schemas for path in fields_of(schema)}
        for order in itertools.permutations(schemas):
            merged = merge_all(order)
            fields = fields_of(merged)
            assert {path: not field["nullable"] for path, field in fields.items()} == wanted, seed
            assert widest([merged]) == widest(schemas), seed
            ids = {field["id"] for field in fields.values()}
            assert len(ids) == len(fields) and max(ids, default=0) <= merged["highestFieldId"], seed


def test_a_table_migrates_to_the_merged_schema(conn, merge, merge_all):
    for seed in SEEDS[:30]:
        base, incoming = random_schemas(seed, 2)
        conn.execute("DROP TABLE IF EXISTS t")
        for schema in base, merge(base, incoming), merge_all([base, incoming]):
            conn.execute("SELECT reconcile.migrate('t', %s)", [Jsonb(schema)])
            columns = conn.execute("""SELECT attname FROM pg_attribute
                                      WHERE attrelid = 't'::regclass AND attnum > 0
                                      ORDER BY attnum""")
            assert [name for name, in columns] == [field["name"] for field in schema["fields"]]
            steps = conn.execute("SELECT sql FROM reconcile.plan('t', %s)", [Jsonb(schema)])
            assert steps.fetchall() == [], seed
