"""Tests the import of dbt's properties files."""

import pytest
import yaml

from formats.sources import Refused, create, load, load_noting, refusal, types
from harness.cases import for_each
from harness.queries import column, value

TYPES = {
    "int": "integer", "FLOAT": "double precision", "numeric(10, 2)": "numeric(10,2)",
    "timestamp": "timestamp without time zone", "timestamptz(3)": "timestamp(3) with time zone",
    "varchar": "character varying", "varchar[3]": "character varying[]", "varchar(max)": "text",
    "VARCHAR(16777216)": "text", "string": "text", "STRING(5)": "character varying(5)",
    "int64": "bigint", "number(38,0)": "numeric(38,0)", "number": "numeric", "bytes": "bytea",
    "timestamp_ltz(9)": "timestamp with time zone", "datetime": "timestamp without time zone",
    "variant": "jsonb", "array": "jsonb", "ARRAY<INT64>": "bigint[]",
    "time": "time without time zone",
    "struct<a int64>": "jsonb", "array<struct<a: int>>": "jsonb", "lib.mood": "lib.mood",
}


def model(*columns, **keys):
    return yaml.safe_dump({"models": [{"name": "m", "columns": list(columns), **keys}]})


def constrained(**constraint):
    return model({"name": "a", "data_type": "int", "constraints": [constraint]})


def test_types(conn):
    assert types(load(conn, model(*({"name": type, "data_type": type, "quote": True}
                                    for type in TYPES)))) == TYPES


def test_contract(conn):
    conn.execute("CREATE TABLE customers (id int PRIMARY KEY); CREATE SCHEMA shop;"
                 "CREATE TABLE shop.items (id int PRIMARY KEY)")
    document = load(conn, """\
version: 2
models:
  - name: orders
    description: One row for each order
    config:
      contract: {enforced: true}
      indexes: [{columns: [customer, id], unique: true}, {columns: [item], type: HASH}]
    constraints:
      - {type: check, name: apart, expression: "id <> item"}
      - {type: not_null, columns: [ITEM]}
      - {type: foreign_key, columns: [item], to: "source('shop', 'items')", to_columns: [ID]}
    columns:
      - name: id
        data_type: int
        meta: {owner: nobody, pii: false}
        config: {meta: {owner: sales}}
        constraints: [{type: primary_key}, {type: foreign_key, expression: shop.items (id)}]
      - name: customer
        data_type: int
        constraints: [{type: not_null}, {type: unique}, {type: foreign_key, to: ref("customers")}]
      - {name: item, data_type: int}
      - {name: '"Order"', data_type: text, description: no}
""")
    assert create(conn, document) == [("id", "integer", False), ("customer", "integer", False),
                                      ("item", "integer", False), ("Order", "text", True)]
    assert sorted(column(conn, "SELECT pg_get_constraintdef(oid) FROM pg_constraint"
                               " WHERE conrelid = 't'::regclass AND contype <> 'n'")) == [
        "CHECK ((id <> item))", "FOREIGN KEY (customer) REFERENCES customers(id)",
        "FOREIGN KEY (id) REFERENCES shop.items(id)",
        "FOREIGN KEY (item) REFERENCES shop.items(id)", "PRIMARY KEY (id)", "UNIQUE (customer)"]
    assert document["indexes"] == [{"unique": True, "definition": "USING btree (customer, id)"},
                                   {"definition": "USING hash (item)"}]
    assert (document["description"], document["constraints"][3]["name"]) == (
        "One row for each order", "apart")
    assert (document["fields"][0]["metadata"], document["fields"][3]["description"]) == (
        {"owner": "sales", "pii": False}, "no")


def test_what_is_left_out(conn):
    document, notices = load_noting(conn, model(
        {"name": "a", "description": "{{ doc('a') }}", "data_type": "{{ dbt.type_int() }}",
         "data_tests": ["not_null"], "constraints": [
             {"type": "custom", "expression": "tag (x = 'y')"},
             {"type": "foreign_key", "expression": "{{ target.schema }}.other (id)"}]},
        config={"grants": {"select": ["bi"]}}))
    assert document["fields"] == [{"name": "a", "type": "text", "nullable": True, "onlyNull": True}]
    assert "constraints" not in document
    assert notices == [
        "a data_type that needs Jinja is left out: a",
        "a description that needs Jinja is left out: a", "a custom constraint is left out: a",
        "a constraint that needs Jinja is left out: a",
        "data tests are not constraints, and are left out: a",
        "a column without a data_type becomes text, with onlyNull: a", "grants are left out"]


def test_more_that_is_left_out(conn):
    assert load_noting(conn, model(
        {"name": "a", "data_type": "int", "description": "{# Later #}", "policy_tags": ["p"],
         "constraints": [{"type": "not_null", "name": "given"}]},
        config={"unlogged": True}, external={"partitions": [{"name": "day"}]}))[1] == [
        "a description that needs Jinja is left out: a",
        "a key of a field is passed over: a.policy_tags",
        "the name of a not_null constraint is left out: a", "partitioning is left out",
        "unlogged is left out"]


def test_fields_of_a_json_column(conn):
    for type in "struct<b int64>", "array<struct<b int64>>", "variant", "array<struct>":
        columns = [{"name": "a", "data_type": type}, {"name": "a.b", "data_type": "int64"}]
        for listed in columns, columns[::-1]:
            document, notices = load_noting(conn, model(*listed))
            assert types(document)["a"] in ["jsonb", "jsonb[]"]
            assert notices[-1] == "the fields that are listed for a JSON column are left out: a"


def test_a_missing_type_gives_way_in_a_merge(conn):
    conn.execute("CREATE TABLE t (a date)")
    merged = value(conn, "SELECT reconcile.merge_schemas(reconcile.import_schema(%s::text),"
                         " reconcile.schema_of('t'))",
                   model({"name": "a", "description": "Day"}))
    assert [(f["type"], f["description"]) for f in merged["fields"]] == [("date", "Day")]


def test_nested_columns(conn):
    found = types(load(conn, model(
        {"name": "b.id", "data_type": "int64", "constraints": [{"type": "not_null"}]},
        {"name": "b", "description": "Outer"}, {"name": "l", "data_type": "array"},
        {"name": "l.x.y", "data_type": "date"})))
    assert found["b"] == {"kind": "struct",
                          "fields": [{"name": "id", "type": "bigint", "nullable": False}]}
    assert types(types(found["l"]["elementType"])["x"]) == {"y": "date"}


def test_choosing_a_table_and_a_version(conn):
    source = """\
sources:
  - {name: shop, tables: [{name: items, columns: [{name: s}]}]}
seeds:
  - {name: codes, columns: [{name: code}]}
models:
  - name: orders
    columns: [{name: a}, {name: b}, {name: c}]
    versions:
      - {v: 10, columns: [{include: all, exclude: [b]}, {name: a, data_type: int}]}
      - {v: 2, columns: [{include: [b]}]}
      - {v: 1}
"""
    for name, columns in {"items": ["s"], "shop.items": ["s"], "codes": ["code"],
                          "orders": ["c", "a"], "orders_v2": ["b"],
                          "orders_v1": ["a", "b", "c"]}.items():
        assert list(types(load(conn, source, name=name))) == columns, name
    assert list(types(load(conn, source + "    latest_version: 2", name="orders"))) == ["b"]
    assert refusal(conn, source).message_primary.endswith("tables: orders, codes, shop.items")


REFUSED = {
    "no columns": Refused("models:\n- name: m", "22023", "line 2: the table does not list"),
    "project file": Refused("name: p\nmodels: {p: {}}", "22023", "expected an array", "dbt"),
    "name twice": Refused(model({"name": "a"}, {"name": "a"}), "42701", "line 4: two columns"),
    "SQL in a type": Refused(model({"name": "a", "data_type": "int; DROP TABLE t"}), "42601",
                             'at "a" in line 3: syntax error'),
    "more than a check": Refused(constrained(type="check", expression="true), ADD CHECK (true"),
                                 "42601", "not exactly one"),
    "unknown constraint": Refused(constrained(type="uniq"), "22023", 'constraint type "uniq"'),
    "no target": Refused(constrained(type="foreign_key"), "22023", "does not name its table"),
    "two keys": Refused(model(*({"name": name, "constraints": [{"type": "primary_key"}]}
                                for name in "ab")), "22023", "more than one primary key"),
    "fields of an int": Refused(model({"name": "a", "data_type": "int"}, {"name": "a.b"}), "22023",
                                "but another type"),
    "deep": Refused(model({"name": "a." * 100 + "a"}), "54000", "more than 64 levels"),
}


def test_refusals(conn):
    for_each(REFUSED, lambda case: case.check(conn))


def test_samples(conn, shared):
    for path in sorted((shared / "formats/dbt").glob("*.yml")) or pytest.skip("no sample files"):
        for table in yaml.safe_load(path.read_text())["models"]:
            columns = create(conn, load(conn, path.read_text(), name=table["name"]))
            assert [name for name, _, _ in columns] == [c["name"] for c in table["columns"]], path
