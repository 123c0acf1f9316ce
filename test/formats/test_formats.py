"""Tests import_schema and export_schema.

The cases are sample files, round trips, defaults, limits and bad input.
"""

import copy
import json
import random
import re
from typing import Any, NamedTuple

import psycopg
import pytest

from formats.sources import (avro, create, default_row, dump, flowman, iceberg, json_schema, load,
                             paimon, refusal, spark, types)
from harness.cases import each_case
from harness.queries import messages

FORMATS = ["spark", "delta", "paimon", "iceberg", "flowman", "avro", "json_schema"]


def record(name="r", **types):
    fields = [{"name": field, "type": type} for field, type in types.items()]
    return {"type": "record", "name": name, "fields": fields}


@pytest.fixture
def notices(conn):
    messages = []
    conn.add_notice_handler(lambda notice: messages.append(notice.message_primary))
    return messages


@pytest.fixture
def samples(shared):
    folder = shared / "formats"
    expected = json.loads((folder / "expected.json").read_text())
    return [(name, (folder / name).read_text(), entry) for name, entry in expected.items()]


def test_samples_create_the_expected_tables(conn, samples):
    def spelled(name):
        conn.execute(f"CREATE OR REPLACE TEMP VIEW v AS SELECT NULL::{name} AS a")
        spelling, = conn.execute("SELECT format_type(atttypid, atttypmod) FROM pg_attribute"
                                 " WHERE attrelid = 'v'::regclass").fetchone()
        conn.execute("DROP VIEW v")
        return spelling

    for name, text, entry in samples:
        columns = create(conn, load(conn, text))
        assert [(column, nullable) for column, _, nullable in columns] == [
            (field["name"], field["nullable"]) for field in entry["fields"]], name
        for (column, type, _), field in zip(columns, entry["fields"]):
            assert type in map(spelled, [field["type"], *field.get("also_ok", [])]), (name, column)


def test_samples_report_what_is_lossy(conn, samples, notices):
    for name, text, entry in samples:
        notices.clear()
        load(conn, text)
        paths = [path for notice in notices if "nanoseconds" in notice
                 for path in notice.split(": ")[1].split(", ")]
        assert {field["name"] for field in entry["fields"] if "lossy" in field} <= set(paths), name


def test_samples_survive_a_round_trip(conn, samples):
    for name, text, entry in samples:
        document = load(conn, text)
        assert load(conn, text, entry["format"]) == document, name
        assert load(conn, "\ufeff" + text.replace("\n", "\r\n")) == document, name
        again = load(conn, dump(conn, document, entry["format"]))
        assert again["fields"] == document["fields"], name
        assert again.get("primaryKey") == document.get("primaryKey"), name


@pytest.mark.parametrize("format", FORMATS)
def test_a_column_changes_only_with_a_notice(conn, samples, notices, format):
    for name, text, _ in samples:
        document = load(conn, text)
        for field in document["fields"]:
            notices.clear()
            again, = load(conn, dump(conn, [field], format))["fields"]
            if isinstance(field["type"], str) and again | field != again:
                assert any(field["name"] in notice for notice in notices), (name, field)


@pytest.mark.parametrize("format", FORMATS)
def test_defaults_survive_or_are_reported(conn, notices, format):
    conn.execute(r"""CREATE TABLE s (
        a int DEFAULT -5, b bigint DEFAULT 7, c text DEFAULT 'it''s \ "so"', d bool DEFAULT true,
        e numeric(9,2) DEFAULT -128.5, f date DEFAULT '1969-12-30', g float8 DEFAULT 1e-7,
        h timestamptz DEFAULT '2020-01-02 03:04:05.678+02', i bytea DEFAULT '\x00ff80',
        j text[] DEFAULT '{a,"b \"c"}', k jsonb DEFAULT '{"a": [1]}', l text DEFAULT '12',
        m date DEFAULT current_date, n text DEFAULT 'abc'::varchar(2), o time DEFAULT '24:00')""")
    conn.execute("SET datestyle = 'SQL, DMY'; SET timezone = 'Asia/Tokyo'")
    wanted, = conn.execute("INSERT INTO s DEFAULT VALUES RETURNING to_jsonb(s)").fetchone()
    document, = conn.execute("SELECT reconcile.schema_of('s')").fetchone()
    again = load(conn, dump(conn, document, format))
    lost, = [notice.split(": ")[1].split(", ") for notice in notices if "a default" in notice]
    assert lost == {"spark": list("jkmno"), "paimon": list("hijkmno"), "iceberg": list("jmno"),
                    "flowman": list("ijmno"), "avro": list("kmno"), "delta": list("jmno"),
                    "json_schema": list("imno")}[format]
    if format in ["flowman", "delta", "iceberg"]:
        wanted["k"] = '{\n  "a": [1]\n}'
    assert default_row(conn, again) == wanted | dict.fromkeys(lost)


@pytest.mark.parametrize("text", ["'); DROP TABLE x; --", "\\'", "now()", "a' || 'b"])
def test_a_default_is_never_sql(conn, text):
    sources = [
        {"kind": "inline", "fields": [{"name": "a", "type": "string", "default": text},
                                      {"name": "b", "type": "int", "default": text}]},
        {"properties": {"a": {"type": "string", "default": text},
                        "b": {"type": "string", "format": "date", "default": text}}},
        {"highestFieldId": 1, "primaryKeys": [], "fields": [
            {"name": "a", "type": "STRING", "defaultValue": text},
            {"name": "b", "type": "BOOLEAN", "defaultValue": text}]}]
    for source in sources:
        assert default_row(conn, load(conn, source)) == {"a": text, "b": None}


@pytest.mark.parametrize("type", ["regclass", "serial", "int; DROP TABLE x", "decimal(1,2,3)",
                                  "string[]", "varchar(1) default 1", "decimal(5"])
def test_a_source_cannot_choose_a_type(conn, type):
    for format in FORMATS:
        source = {"type": "record" if format == "avro" else "struct", "name": "r",
                  "fields": [{"name": "a", "type": type}]}
        if format == "iceberg":
            source["fields"][0]["required"] = False
        if format == "json_schema":
            source = {"properties": {"a": {"type": type}}}
        assert refusal(conn, source, format).message_primary.endswith(
            f'at "a": unknown type "{type}"')


class Default(NamedTuple):
    """A column's type, and its default as the source or the document spells it."""

    type: Any
    value: Any


AVRO_DEFAULTS = {
    "a": Default({"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2},
                 "\xff\x00"),
    "b": Default({"type": "int", "logicalType": "date"}, 365),
    "c": Default({"type": "long", "logicalType": "local-timestamp-millis"}, -1),
    "d": Default("bytes", "\x00\x01\xe9"),
    "e": Default({"type": "array", "items": "int"}, [1, 2]),
}


def test_avro_encodes_defaults(conn):
    source = record(**{name: default.type for name, default in AVRO_DEFAULTS.items()})
    for field in source["fields"]:
        field["default"] = AVRO_DEFAULTS[field["name"]].value
    assert default_row(conn, load(conn, source)) == {
        "a": -2.56, "b": "1971-01-01", "c": "1969-12-31T23:59:59.999", "d": "\\x0001e9",
        "e": [1, 2]}


def test_avro_export_has_valid_names(conn):
    inner = {"kind": "struct", "fields": [{"name": "x", "type": "struct<x:interval>"}]}
    text = dump(conn, [{"name": name, "type": inner} for name in ["a b", "a_b", "1", "é"]], "avro")
    assert [field["name"] for field in json.loads(text)["fields"]] == ["a_b_2", "a_b", "_1", "_"]
    named = re.findall(r'"(?:record|fixed)",\s+"name": "(.*?)"', text)
    assert len(set(named)) == len(named) == 13
    assert all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in named)


@pytest.mark.parametrize("format", ["iceberg", "paimon"])
def test_exported_ids_are_unique(conn, format):
    fields = [{"name": "a", "type": "map<int,array<struct<x:int>>>"},
              {"name": "b", "type": "int", "id": 2}, {"name": "c", "type": "int", "id": 2}]
    text = dump(conn, {"fields": fields, "highestFieldId": 9}, format)
    ids = re.findall(r'id": (\d+)', text[text.index('"fields"'):])
    assert len(set(ids)) == len(ids) == (7 if format == "iceberg" else 4)
    assert [id for id in ids if int(id) <= 9] == ["2"]


def test_awkward_names_still_create_a_table(conn):
    source = record(xmin="int", xmin_="int", Id="int", id="int", a="int", b="int")
    source["fields"][4]["aliases"] = ["b", "old"]
    source["fields"][5]["aliases"] = ["a"]
    document = load(conn, source)
    assert [field.get("renamedFrom") for field in document["fields"][4:]] == ["old", None]
    assert [name for name, _, _ in create(conn, document)] == [
        "xmin__", "xmin_", "Id", "id", "a", "b"]


def test_delta_identity(conn):
    metadata = {"delta.identity.start": -3, "delta.identity.step": 2,
                "delta.identity.allowExplicitInsert": False}
    document = load(conn, {"type": "struct", "fields": [
        {"name": "id", "type": "long", "nullable": False, "metadata": metadata}]})
    assert json.loads(dump(conn, document, "spark"))["fields"][0]["metadata"] == metadata
    assert default_row(conn, document) == {"id": -3}


def test_the_last_metadata_of_a_large_commit_wins(conn):
    def action(type):
        schema = {"type": "struct", "fields": [{"name": "a", "type": type}]}
        return json.dumps({"metaData": {"schemaString": json.dumps(schema)}}) + "\n"

    files = (json.dumps({"add": {"path": "}" * 1000}}) + "\n") * 9_000  # twice is over 16 MB
    assert types(load(conn, action("integer") + files + action("long") + files)) == {"a": "bigint"}
    assert "no metaData" in refusal(conn, files * 2).message_primary
    assert "line 2" in refusal(conn, action("long") + '{"add": {').message_primary


def test_json_schema_references(conn, notices):
    base = {"$ref": "#/$defs/a~1b%20c"}
    document = load(conn, {
        "$defs": {"a/b c": {"properties": {"id": {"$ref": "#key"}}, "required": ["id"]},
                  "key": {"$anchor": "key", "type": "integer"}},
        "allOf": [base, {"properties": {"child": {"type": "object", "allOf": [base]}}}],
        "properties": {"self": {"$ref": "#"}, "far": {"$ref": "other.json"}}})
    identifier = {"name": "id", "type": "bigint", "nullable": False}
    assert types(document) == {"self": "jsonb", "far": "jsonb", "id": "bigint",
                               "child": {"kind": "struct", "fields": [identifier]}}
    assert [notice.split(": ")[1] for notice in notices] == ["self", "far"]


def nested(depth):
    type = "int"
    for _ in range(depth):
        type = {"type": "array", "items": type}
    return record(a=type)


def doubling(step):
    """A JSON Schema in which each of 40 definitions uses the one before it twice."""
    definitions = {f"d{i + 1}": step({"$ref": f"#/$defs/d{i}"}) for i in range(40)}
    return {"$defs": definitions | {"d0": {}}, "properties": {"a": {"$ref": "#/$defs/d40"}}}


TOO_LARGE = {
    "bytes": lambda: record() | {"doc": "x" * 2**24},
    "depth": lambda: nested(66),
    "brackets": lambda: "[" * 1_000_000,
    "fields": lambda: record(**{f"f{i}": "int" for i in range(100_001)}),
    "properties": lambda: doubling(lambda ref: {"properties": {"a": ref, "b": ref}}),
    "allOf": lambda: doubling(lambda ref: {"allOf": [ref, ref]}),
    "anyOf": lambda: doubling(lambda ref: {"anyOf": [ref, ref]}),
    "chain": lambda: {"$ref": "#/d/0", "d": [{"$ref": f"#/d/{i + 1}"} for i in range(200_000)]},
    "descriptions": lambda: {"d": {"description": "x" * 2**20},
                             "properties": {f"f{i}": {"$ref": "#/d"} for i in range(5000)}},
    "ids": lambda: {"$id": "x" * 2**20 + "/", "properties": {},
                    "$defs": {f"d{i}": {"$id": f"d{i}"} for i in range(5000)}},
    "records": lambda: record(f=record("r0"), **{
        f"f{i}": record(f"r{i + 1}", a=f"r{i}", b=f"r{i}") for i in range(40)}),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_limits(conn, case):
    assert refusal(conn, TOO_LARGE[case]()).sqlstate.startswith("54")


def test_unions_are_not_expanded(conn):
    def union(name):
        return [{"type": "array", "items": name}, {"type": "map", "values": name}]

    source = record(f=record("r0"),
                    **{f"f{i}": record(f"r{i + 1}", a=union(f"r{i}")) for i in range(100)})
    assert types(types(load(conn, source))["f99"]) == {"a": "jsonb"}


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_the_largest_schemas_pass(conn, format):
    deep = load(conn, nested(65))
    assert types(load(conn, dump(conn, deep, format))) == types(deep)
    wide = ",".join('{"name": "f%d", "type": "text"}' % i for i in range(100_000))
    assert conn.execute("SELECT jsonb_array_length(reconcile.import_schema("
                        "reconcile.export_schema(%s, %s)) -> 'fields')",
                        [f"[{wide}]", format]).fetchone() == (100_000,)


@pytest.mark.parametrize("value", ["'[0:1]={1,2}'", "'{{1},{2}}'"])
def test_an_array_default_is_not_reshaped(conn, notices, value):
    text = dump(conn, [{"name": "a", "type": "int[]", "default": value}], "json_schema")
    assert "default" not in text
    assert notices == ["a default is not exported to json_schema: a"]


def test_import_can_be_cancelled(conn):
    source = {"properties": {f"f{i}": {"type": "integer", "default": 1} for i in range(90_000)}}
    conn.execute("SET statement_timeout = 100")
    assert refusal(conn, source).sqlstate == "57014"


def test_damaged_sources_get_no_internal_error(conn):
    def places(value):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for key, member in members:
            yield value, key
            if isinstance(member, (dict, list)):
                yield from places(member)

    rng = random.Random(5)
    junk = [None, True, -1, 1.5, 2**70, "", "\0", "'", "null", "#", "xmin", [], {}, [[]], [None]]
    document = {"primaryKey": ["a"], "fields": [
        {"name": "a", "type": "bigint", "identity": "always", "renamedFrom": "z", "id": 1},
        {"name": "b", "type": "numeric(5,2)", "default": "1.5", "description": "d"},
        {"name": "c", "type": "map<text,array<struct<x:date>>>", "metadata": {"k": 1}},
        {"name": "d", "type": "date", "default": "'2020-01-01'"},
        {"name": "e", "type": "int[]", "default": "'{1}'"}]}
    for format in FORMATS:
        original = json.loads(dump(conn, document, format))
        for _ in range(400):
            source = copy.deepcopy(original)
            (owner, key), (other, other_key) = rng.sample(list(places(source)), 2)
            owner[key] = copy.deepcopy(rng.choice([rng.choice(junk), other[other_key]]))
            try:
                imported = load(conn, source, format)
            except psycopg.Error as error:
                assert error.sqlstate[:2] in ("22", "42"), source
            else:
                assert dump(conn, imported, rng.choice(FORMATS))


NANOS = {"type": "long", "logicalType": "local-timestamp-nanos"}
DATE = {"type": "string", "format": "date"}


class Construct(NamedTuple):
    """The imported field has these keys. A notice has these words, or else there is none."""

    source: Any
    keys: dict
    notice: str | None = None


RARE_CONSTRUCTS = {
    "spark collation in the type": Construct(
        source=spark("string collate UTF8_LCASE"), keys={"type": "text"}, notice="collation"),
    "spark collation in the metadata": Construct(
        source=spark("string", __COLLATIONS={"a": "icu.en"}), keys={"type": "text"},
        notice="collation"),
    "spark user-defined type": Construct(
        source=spark({"type": "udt", "sqlType": "long"}), keys={"type": "bigint"},
        notice="user-defined"),
    "spark lengths in an array": Construct(
        source=spark({"type": "array", "elementType": "string"},
                     __CHAR_VARCHAR_TYPE_STRING="array<char(2)>"),
        keys={"type": "character(2)[]"}),
    "spark lengths of another shape": Construct(
        source=spark("string", __CHAR_VARCHAR_TYPE_STRING="array<char(2)>"), keys={"type": "text"},
        notice="lengths"),
    "spark lengths on a number": Construct(
        source=spark("long", __CHAR_VARCHAR_TYPE_STRING="char(2)"), keys={"type": "bigint"},
        notice="lengths"),
    "spark lengths cut short": Construct(
        source=spark("string", __CHAR_VARCHAR_TYPE_STRING="char(2"), keys={"type": "text"},
        notice="lengths"),
    "spark default that is a call": Construct(
        source=spark("string", CURRENT_DEFAULT="upper('x')"), keys={"default": None},
        notice="default"),
    "spark NUL in the metadata": Construct(
        source=spark("long", note={"k": "\0"}), keys={"metadata": None}, notice="u0000"),
    "delta list of actions": Construct(
        source=[{"add": {}}, {"metaData": {"schemaString": json.dumps(spark("long"))}}],
        keys={"type": "bigint"}),
    "delta metadata alone": Construct(
        source={"schemaString": json.dumps(spark("long"))}, keys={"type": "bigint"}),
    "spark schema as a JSON string": Construct(
        source=json.dumps(json.dumps(spark("long"))), keys={"type": "bigint"}),
    "paimon multiset": Construct(
        source=paimon({"type": "MULTISET", "element": "STRING"}),
        keys={"type": {"kind": "map", "keyType": "text", "valueType": "integer"}},
        notice="multiset"),
    "paimon overlong varchar": Construct(
        source=paimon("VARCHAR(20000000)"), keys={"type": "text"}, notice="length"),
    "paimon overlong decimal": Construct(
        source=paimon("DECIMAL(2000, 1)"), keys={"type": "numeric"}, notice="digits"),
    "iceberg initial and write defaults": Construct(
        source=iceberg("int", **{"initial-default": 1, "write-default": 2}), keys={"default": "2"},
        notice="initial"),
    "avro timestamp not adjusted to UTC": Construct(
        source=avro({"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": False}),
        keys={"type": "timestamp without time zone"}),
    "avro default in nanoseconds": Construct(
        source=avro(NANOS, default=1_500_000_000), keys={"default": "'1970-01-01T00:00:01.5'"},
        notice="nanoseconds"),
    "avro negative time as default": Construct(
        source=avro({"type": "int", "logicalType": "time-millis"}, default=-1),
        keys={"default": None}, notice="default"),
    "avro list of schemas": Construct(
        source=[{"type": "fixed", "name": "f", "size": 2}, avro("f")], keys={"type": "bytea"},
        notice="the last"),
    "json_schema maximum beyond bigint": Construct(
        source=json_schema(type="integer", maximum=2 ** 64), keys={"type": "numeric"},
        notice="rules"),
    "json_schema required as a flag": Construct(
        source=json_schema(type="string", required=True), keys={"nullable": False}),
    "json_schema anyOf of one type": Construct(
        source=json_schema(anyOf=[DATE, DATE]), keys={"type": "date"}),
    "json_schema dynamic reference": Construct(
        source=json_schema(**{"$dynamicRef": "#node"}), keys={"type": "jsonb"}, notice="dynamic"),
    "json_schema pattern properties": Construct(
        source=json_schema(type="object", patternProperties={"^x": {}}), keys={"type": "jsonb"},
        notice="does not name"),
    "json_schema default of an object": Construct(
        source=json_schema(type="object", properties={"k": {}}, default={"k": 1}),
        keys={"default": """'{"k": 1}'"""}),
    "json_schema null or a schema as type": Construct(
        source=json_schema(type=["null", DATE], required=True),
        keys={"type": "date", "nullable": True}),
    "json_schema union of a name and a schema": Construct(
        source=json_schema(type=["integer", DATE]), keys={"type": "jsonb"}, notice="union"),
    "json_schema ip-address": Construct(
        source=json_schema(type="string", format="ip-address"), keys={"type": "inet"}),
    "json_schema divisibleBy": Construct(
        source=json_schema(type="integer", divisibleBy=2), keys={"type": "bigint"}, notice="rules"),
    "json_schema extends another file": Construct(
        source=json_schema(extends={"$ref": "other.json"}), keys={"type": "jsonb"},
        notice="another file"),
    "json_schema unevaluated properties": Construct(
        source=json_schema(type="object", unevaluatedProperties={"type": ["boolean", "null"]}),
        keys={"type": {"kind": "map", "keyType": "text", "valueType": "boolean"}}),
    "json_schema conditional properties": Construct(
        source=json_schema(**DATE) | {"if": {}, "then": {"properties": {"b": {}}}},
        keys={"type": "date"}, notice="under a condition"),
    "flowman nullable as a string": Construct(
        source=flowman(nullable="false"), keys={"type": "text", "nullable": False}),
    "flowman size": Construct(source=flowman(size="12"), keys={"metadata": {"size": "12"}}),
    "flowman merge key": Construct(
        source={"mergeKey": ["a"], "schema": flowman(type="int")}, keys={"nullable": True},
        notice="merge key"),
}


@each_case(RARE_CONSTRUCTS)
def test_rare_constructs(conn, notices, case):
    field, = load(conn, case.source)["fields"]
    assert {key: field.get(key) for key in case.keys} == case.keys
    assert any(case.notice in text for text in notices) if case.notice else notices == []


class Refusal(NamedTuple):
    """The import fails with this SQLSTATE, and with these words in its message."""

    source: Any
    sqlstate: str
    words: str


RARE_REFUSALS = {
    "avro fixed without a size": Refusal(
        source=avro({"type": "fixed", "name": "f"}), sqlstate="22023", words="no size"),
    "paimon decimal without digits": Refusal(
        source=paimon("DECIMAL(0, 0)"), sqlstate="22023", words="no digits"),
    "json_schema root in another file": Refusal(
        source={"$ref": "other.json"}, sqlstate="22023", words="another file"),
    "json_schema NUL in a name": Refusal(
        source={"properties": {"a\0": {}}}, sqlstate="22P05", words="u0000"),
    "flowman module without a relation": Refusal(
        source={"relations": {"r": {}}}, sqlstate="22023", words="no relation"),
    "paimon key of 33 columns": Refusal(
        source=paimon("INT") | {"primaryKeys": ["a"] * 33}, sqlstate="54011", words="32 columns"),
}


@each_case(RARE_REFUSALS)
def test_rare_refusals(conn, case):
    diagnostics = refusal(conn, case.source)
    assert diagnostics.sqlstate == case.sqlstate
    assert case.words in diagnostics.message_primary


class CastDefault(NamedTuple):
    """A field's type and default, and the default in its JSON Schema, if that has one."""

    type: str
    default: str
    exported: Any


CAST_DEFAULTS = {
    "integer as bigint": CastDefault(type="bigint", default="'7'::integer", exported=7),
    "real as double precision": CastDefault(
        type="double precision", default="0.1::real", exported=None),
    "NULL": CastDefault(type="integer", default="NULL", exported=None),
    "varchar as text": CastDefault(type="text", default="'a'::character varying", exported="a"),
    "integer as text": CastDefault(type="text", default="1::integer", exported=None),
}


@each_case(CAST_DEFAULTS)
def test_a_default_under_a_cast(conn, case):
    text = dump(conn, [{"name": "a", "type": case.type, "default": case.default}], "json_schema")
    assert json.loads(text)["properties"]["a"].get("default") == case.exported


def test_a_flowman_relation_is_no_json_schema(conn):
    relation = {"kind": "deltaTable", "table": "t", "properties": {"owner": "sales"}}
    assert types(load(conn, relation | {"schema": flowman(type="float")})) == {"a": "real"}
    for source in relation, relation | {"schema": {"kind": "avro", "file": "t.avsc"}}:
        assert "does not list its fields" in refusal(conn, source).message_primary
    assert types(load(conn, {"kind": "event", "properties": {"a": DATE}})) == {"a": "date"}


def test_flowman_partitions_are_the_last_columns(conn, notices):
    fields = [{"name": "Day", "type": "string"}, {"name": "n", "type": "long"}]
    partitions = [{"name": "day", "type": "date", "description": "of sale"}, {"name": "shop"}]
    relation = {"kind": "file", "schema": {"fields": fields}, "partitions": partitions,
                "indexes": [{"columns": ["shop"]}]}
    document = load(conn, relation)
    assert notices == ["partitioning is left out: day, shop",
                       "a partition column replaces the field of its name: Day"]
    assert document["fields"][1]["description"] == "of sale"
    assert create(conn, document) == [
        ("n", "bigint", True), ("day", "date", False), ("shop", "text", False)]
    assert refusal(conn, relation | {"partitions": partitions * 2}).sqlstate == "42701"


class Reference(NamedTuple):
    """In a document whose own id is base, the reference leads to the definition with this id."""

    base: str
    id: str
    reference: str


REFERENCES = {
    "absolute reference to a relative id": Reference(
        base="http://h.test/p/q.json", id="n.json", reference="http://h.test/p/n.json"),
    "more parents than the path has": Reference(
        base="http://h.test/p/q.json", id="http://h.test/n.json", reference="../../n.json#"),
    "dot segments": Reference(
        base="http://h.test/p/q.json", id="/r/n.json", reference="./../r/./n.json"),
    "another host": Reference(
        base="http://h.test/p/q.json", id="http://g.test/n", reference="//g.test/n"),
    "only a query": Reference(base="http://h.test/p/q.json", id="q.json?v=2", reference="?v=2"),
    "base without a path": Reference(base="http://h.test", id="n", reference="/n"),
    "id that is a fragment": Reference(
        base="http://h.test/p/q.json#", id="#n", reference="q.json#n"),
    "URN": Reference(base="urn:example:q", id="urn:example:n", reference="urn:example:n"),
    "pointer under a relative base": Reference(
        base="q.json", id="sub/n.json", reference="./q.json#/definitions/n"),
    "empty base": Reference(base="", id="n.json", reference="./n.json"),
}


@each_case(REFERENCES)
@pytest.mark.parametrize("key", ["$id", "id"])
def test_a_reference_is_resolved_as_a_uri(conn, key, case):
    source = {key: case.base, "examples": [{key: case.id}],
              "definitions": {"n": {key: case.id, **DATE}},
              "properties": {"a": {"$ref": case.reference}, "b": {"$ref": "x/n.json"}}}
    assert types(load(conn, source)) == {"a": "date", "b": "jsonb"}


@pytest.mark.parametrize("key", ["$id", "id"])
def test_a_resource_has_its_own_names(conn, key):
    def resource(id, type):
        return {key: id,
                "$defs": {"v": {"$anchor": "v", "type": type}, "w": {key: "w", "type": type}},
                "properties": {"a": {"$ref": "#v"}, "b": {"$ref": "#/$defs/v"}, "c": {"$ref": "w"}}}

    source = resource("http://h.test/outer", "boolean")
    source["properties"]["default"] = resource("inner/", "integer")
    outer = types(load(conn, source))
    assert types(outer.pop("default")) == dict.fromkeys("abc", "bigint")
    assert outer == dict.fromkeys("abc", "boolean")


def test_an_id_may_be_a_mere_label(conn):
    source = json_schema(id="label", **{"$ref": "#/definitions/d"}) | {"definitions": {"d": DATE}}
    assert types(load(conn, source)) == {"a": "date"}


@pytest.mark.parametrize("extends", [
    {"$ref": "#/definitions/dated"}, [{}, {"$ref": "#/definitions/dated"}], "#/definitions/dated"],
    ids=["schema", "list", "URI"])
def test_extends_brings_properties(conn, extends):
    dated = {"properties": {"day": DATE | {"required": True}},
             "extends": {"properties": {"n": {"type": "integer"}}}}
    source = json_schema(type="boolean") | {"extends": extends, "definitions": {"dated": dated}}
    assert create(conn, load(conn, source)) == [
        ("a", "boolean", True), ("day", "date", False), ("n", "bigint", True)]


ONLY_NULL = {"name": "a", "type": "text", "nullable": True, "onlyNull": True}

NULL_TYPES = {
    "spark void": spark("void"),
    "spark null": spark("null"),
    "spark user-defined void": spark({"type": "udt", "sqlType": "void"}),
    "iceberg unknown": iceberg("unknown", required=True),
    "avro null": avro("null"),
    "avro union of null": avro(["null"]),
    "avro null as an object": avro({"type": "null"}),
    "flowman void": flowman(type="VOID", nullable=False),
    "flowman type of null": flowman(type=None),
    "json_schema null": json_schema(type="null"),
    "json_schema enum of null": json_schema(enum=[None]),
    "json_schema anyOf of null": json_schema(anyOf=[{"type": "null"}]),
}


@each_case(NULL_TYPES)
def test_a_null_type_is_marked(conn, case):
    field, = load(conn, case)["fields"]
    field.pop("id", None)
    assert field == ONLY_NULL


def test_only_the_field_of_a_null_type_is_marked(conn):
    source = record(a="null", b=["null", "string"], c={"type": "array", "items": "null"},
                    d=record("inner", a="null"))
    fields = load(conn, source)["fields"]
    assert [field["name"] for field in fields if "onlyNull" in field] == ["a"]
    assert fields[3]["type"]["fields"] == [ONLY_NULL]


@pytest.mark.parametrize("format", FORMATS)
def test_only_null_is_exported_or_reported(conn, notices, format):
    others = [ONLY_NULL | {"name": "b", "type": "bigint"},
              ONLY_NULL | {"name": "c", "nullable": False},
              ONLY_NULL | {"name": "d", "default": "'x'"}]
    kept = format in ["spark", "flowman", "avro", "json_schema"]
    text = dump(conn, [ONLY_NULL, *others], format)
    assert notices == [f'"onlyNull" is not exported to {format}: {"" if kept else "a, "}b, c, d']
    again = load(conn, text)
    assert types(again) == {"a": "text", "b": "bigint", "c": "text", "d": "text"}
    assert again["fields"][0].get("onlyNull", False) == kept


@pytest.mark.parametrize("format", ["spark", "delta"])
def test_lengths_go_into_the_metadata(conn, notices, format):
    inner = {"kind": "struct", "fields": [
        {"name": "n", "type": "numeric(5,2)"}, {"name": "a`b>", "type": "map<char(2),text>"}]}
    fields = [{"name": "a", "type": "varchar(7)", "default": "'x'"}, {"name": "b", "type": inner},
              {"name": "c", "type": "varchar(3)[]"}, {"name": "d", "type": "text"}]
    exported = json.loads(dump(conn, fields, format))
    assert notices == []
    again = load(conn, exported)
    assert [field["metadata"].pop("__CHAR_VARCHAR_TYPE_STRING", None)
            for field in exported["fields"]] == [
        "varchar(7)", "struct<n:decimal(5,2),`a``b>`:map<char(2),string>>", "array<varchar(3)>",
        None]
    assert "char" not in json.dumps(exported)
    assert types(again)["a"] == "character varying(7)"
    assert types(types(again)["b"])["a`b>"]["keyType"] == "character(2)"


NOT_FINITE = {
    "a": Default("real", "NaN"),
    "b": Default("float8", "-Infinity"),
    "c": Default("numeric(5,2)", "NaN"),
    "d": Default("numeric", "Infinity"),
    "e": Default("float8[]", "{1,NaN}"),
    "f": Default("date", "infinity"),
    "g": Default("timestamptz", "9999-12-31 23:00-05"),
}


class Kept(NamedTuple):
    """The format keeps the defaults of these columns of NOT_FINITE."""

    format: str
    columns: str


KEPT = {
    "spark": Kept(format="spark", columns="abd"),
    "delta": Kept(format="delta", columns="abd"),
    "paimon": Kept(format="paimon", columns="abd"),
    "iceberg": Kept(format="iceberg", columns="d"),
    "flowman": Kept(format="flowman", columns="abd"),
    "avro": Kept(format="avro", columns=""),
    "json_schema": Kept(format="json_schema", columns=""),
}


@each_case(KEPT)
def test_defaults_that_are_not_finite(conn, notices, case):
    text = dump(conn, [{"name": name, "type": type, "default": f"'{value}'"}
                       for name, (type, value) in NOT_FINITE.items()], case.format)
    lost = [name for name in NOT_FINITE if name not in case.columns]
    assert f"a default is not exported to {case.format}: {', '.join(lost)}" in notices
    assert default_row(conn, load(conn, text)) == {
        name: value if name in case.columns else None
        for name, (_, value) in NOT_FINITE.items()}


class StructDefault(NamedTuple):
    """A struct's default, and whether the export keeps it."""

    default: dict
    kept: bool


STRUCT_DEFAULTS = {
    "fitting": StructDefault(default={"n": 1, "m": {"k": [2, None]}}, kept=True),
    "fraction for an integer": StructDefault(default={"n": 1.5}, kept=False),
    "null for a required field": StructDefault(default={"n": None}, kept=False),
    "unknown field": StructDefault(default={"n": 1, "x": 1}, kept=False),
    "number for an array": StructDefault(default={"n": 1, "m": {"k": 2}}, kept=False),
    "integer out of range": StructDefault(default={"n": 2**31}, kept=False),
}


@each_case(STRUCT_DEFAULTS)
def test_a_json_schema_default_fits_its_type(conn, case):
    type = {"kind": "struct", "fields": [{"name": "n", "type": "int", "nullable": False},
                                         {"name": "m", "type": "map<text,array<int>>"}]}
    text = dump(conn, [{"name": "a", "type": type, "default": f"'{json.dumps(case.default)}'"}],
                "json_schema")
    exported = json.loads(text)["properties"]["a"].get("default")
    assert exported == (case.default if case.kept else None)


def test_delta_gets_only_what_it_can_store(conn, notices):
    fields = [{"name": "t", "type": "time"}, {"name": "T", "type": "interval"},
              {"name": "j k", "type": "jsonb", "metadata": {"delta.columnMapping.physicalName": 1}},
              {"name": "s", "type": {"kind": "struct", "fields": []}}]
    document = {"caseSensitive": True, "fields": fields}
    text = dump(conn, document, "delta")
    assert types(json.loads(text)) == dict.fromkeys(["t", "T_2", "j k", "s"], "string")
    assert notices == [
        "Spark takes this name in a Delta table only with column mapping: j k",
        "time without time zone comes back from delta as text: t",
        "interval comes back from delta as text: T",
        "a name that delta does not allow gets underscores: T",
        "jsonb comes back from delta as text: j k", "metadata is not exported to delta: j k",
        "a nested type comes back from delta as text: s"]
    assert list(types(json.loads(dump(conn, document, "spark"))).values())[:3] == [
        "time(6)", "interval", "variant"]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="without fields"):
        dump(conn, [], "delta")


class OldExport(NamedTuple):
    """A source as 0.1.0 exported it, and the type and default that it imports as."""

    source: dict
    type: str
    default: str | None = None


OLD_EXPORTS = {
    "spark varchar": OldExport(source=spark("varchar(5)"), type="character varying(5)"),
    "spark time with a default": OldExport(
        source=spark("time(6)", CURRENT_DEFAULT="TIME '10:00:00'"), type="time without time zone",
        default="'10:00:00'"),
    "spark interval": OldExport(source=spark("interval"), type="interval"),
    "spark NaN": OldExport(
        source=spark("double", CURRENT_DEFAULT="'NaN'"), type="double precision", default="'NaN'"),
    "iceberg variant": OldExport(source=iceberg("variant"), type="jsonb"),
    "iceberg list with a default": OldExport(
        source=iceberg({"type": "list", "element-id": 2, "element": "int",
                        "element-required": False}, **{"write-default": [1]}),
        type="integer[]", default="'{1}'"),
    "json_schema NaN": OldExport(
        source=json_schema(type="number", format="double", default="NaN"), type="double precision",
        default="'NaN'"),
}


@each_case(OLD_EXPORTS)
def test_what_0_1_0_exported_still_imports(conn, notices, case):
    format = "delta" if "metadata" in str(case.source) else None
    field, = load(conn, case.source, format)["fields"]
    assert (field["type"], field.get("default"), notices) == (case.type, case.default, [])


def test_iceberg_gets_no_two_fields_with_one_path(conn, notices):
    fields = [{"name": "a.b", "type": "int"}, {"name": "a", "type": "struct<b:int>"}]
    assert list(types(json.loads(dump(conn, fields, "iceberg")))) == ["a_b", "a"]
    assert notices == ['a name that iceberg does not allow gets underscores: "a.b"']
    assert list(types(json.loads(dump(conn, fields[:1], "iceberg")))) == ["a.b"]


def test_an_export_says_that_it_leaves_out_compute(conn):
    with messages(conn, "NOTICE") as notices:
        conn.execute("""SELECT reconcile.export_schema(
                            '[{"name": "a", "type": "int", "compute": "1"}]', 'avro')""")
    assert any('"compute" is not exported' in notice for notice in notices)
