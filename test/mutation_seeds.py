"""Holds the valid inputs that test_mutation.py spoils, and the odd values that it puts in."""

from harness.documents import field, struct

TABLES = """
    CREATE TYPE mood AS ENUM ('sad', 'ok');
    CREATE TYPE pair AS (a int, b text);
    CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
    CREATE TABLE other (id bigint PRIMARY KEY);
    CREATE TABLE t (id serial PRIMARY KEY, mail varchar(9), total text DEFAULT '0', day text,
                    payload jsonb, p pair, ps pair[], m mood, n numeric(6,2) CHECK (n > 0));
    CREATE INDEX t_mail ON t (mail);
    CREATE VIEW over_t AS SELECT id, mail FROM t;
    INSERT INTO other VALUES (1), (2);
    INSERT INTO t VALUES
        (1, 'a@b', '1.5', '02.01.2026', '{"user": {"id": 7}, "tags": [1], "by": {"1": 2}}',
         (1, 'x'), ARRAY[(2, 'y'), NULL]::pair[], 'ok', 1.25),
        (2, NULL, 'n/a', NULL, 'null', NULL, '{}', NULL, NULL)"""


ID = field("id", "bigint", nullable=False, identity="by default", sequence={"start": 5, "cache": 2})

DOCUMENTS = [
    {"fields": [ID, field("email", "varchar(20)", renamedFrom="mail", collation="C", id=2),
                field("total", "numeric(12,2)", default=0, nullIf=["n/a"], description="Sum")],
     "primaryKey": {"name": "t_key", "columns": ["id"]},
     "indexes": [{"name": "t_mail", "columns": ["email"], "unique": True},
                 {"definition": "USING btree (lower(email) DESC) INCLUDE (id) WHERE id > 0"}],
     "constraints": [{"name": "total_ok", "definition": "CHECK (total >= 0) NOT VALID"},
                     {"name": "to_other", "definition": "FOREIGN KEY (id) REFERENCES other (id)"}],
     "description": "Orders", "unmanaged": ["m"], "version": 3, "highestFieldId": 9},
    {"columns": [field("id", "serial"), field("day", "date", format="DD.MM.YYYY"),
                 field("who", "long", **{"from": ["payload", "user", "id"]}),
                 field("n", "int", using="round(n)", metadata={"a": [1]}),
                 field("twice", "int", generated="id * 2"), field("m", "string")],
     "constraints": [{"name": "u", "definition": "UNIQUE (who, id) DEFERRABLE"},
                     {"name": "x", "definition": "EXCLUDE USING btree (id WITH =)"}],
     "policies": {"migrationPolicy": "STRICT", "charVarcharPolicy": "PAD",
                  "columnMismatchPolicy": "ADD_COLUMNS_OR_IGNORE"}},
    [field("p", struct(field("a", "int"), field("b", "text"), field("c", "date"), name="pair")),
     field("ps", {"kind": "array", "elementType": "pair"}),
     field("payload", struct(
         field("user", "struct<id:long,name:char(3)>", nullable=False),
         field("list", "array<short>", renamedFrom=["tags"]),
         field("by", {"kind": "map", "keyType": "int", "valueType": "positive"})))],
    {"fields": [field("id", "int"), field("mail", "char(2)", default="'x'"),
                field("fresh", struct(field("at", "timestamptz(3)"), name="stamp"))],
     "primaryKey": ["id"], "partitionBy": "RANGE (id)", "caseSensitive": True},
    [field("id", "int"), field("p", "struct<b:string,a:double>"), field("m", "mood"),
     field("ps", "array<struct<a:decimal(3,1)>>"), field("n", "positive", nullIf="0")],
]

TYPES = [
    "int", "bigserial", "numeric(10,2)", "character varying(5)", "char(3)[]", "double precision",
    "timestamp(3) with time zone", "interval day to second(2)", "bit varying(4)", "public.pair",
    '"mood"[]', "positive", "jsonb", "json", "binary", "int4range", "array<array<long>>", "xml",
    "map<string,struct<`a b`:int,c:array<date>>>", "struct<a:int,b:varchar(2)>", "pair[]", "money",
    "tsvector", "regclass", "text", "name", '"char"', "oidvector", "other", "boolean",
]

EXPRESSIONS = [
    "1 + 2", "id * 2", "length(mail)::int", "CASE WHEN n > 0 THEN 1 ELSE 0 END", "(p).a",
    "coalesce((payload -> 'user' ->> 'id')::int, 0)", "nextval('t_id_seq')", "ps[1].a",
    "(id BETWEEN 1 AND 2 AND mail IN ('a', 'b'))::int", "extract(year FROM now())",
    "(mail COLLATE \"C\" IS NULL)::int", "(ARRAY[id, 1])[2]", "CAST('7' AS positive)",
]

VALUES = [
    "'12'::text", "'abc'::char(5)", "1.5", "NULL::int", "'{1,x}'::text[]", "'ok'::mood",
    "'{{1},{2}}'::int[]", "ROW(1, 'x')::pair", "ARRAY[ROW(1, 'x')::pair, NULL]", "'[1]'::jsonb",
    "'{\"a\": 1, \"b\": [2]}'::jsonb", "'{\"a\": 1, \"a\": 2}'::json", "'(1,x)'::text", "now()",
    "'[{\"a\": null}]'::jsonb", "'unknown'", "ROW(1, 2)", "'1 2'::oidvector", "3::positive",
]

SHAPES = ["int", "text", "char(4)", "numeric(3,1)", "date", "jsonb", "json", "int[]", "pair",
          "pair[]", "positive", "positive[]", "mood", "varchar(2)[]", "record", "int2vector"]

ODD_VALUES = [
    None, True, False, 0, -1, 1, 1.5, 64, 2**31 - 1, 2**31, -2**63, 2**63, 1e300, "", " ", "id",
    "ID", "ctid", "a.b", 'a"b', "a'b", "\\", "%s%n", "é" * 40, "x" * 64, "\U0001f600", "null", "#",
    "t", "other", "record", "void", "anyelement", "trigger", "pg_catalog", [], {}, [[]], [None],
    [{}], ["id", "id"], {"": ""},
]

ODD_TOKENS = [
    *"()<>[],.:;'\"`*-\\$ ", "::", "--", "/*", "$1", "$$", "0", "-1", "99999999999", "1001", "é",
    "NULL", "DEFAULT", "SETOF ", "%TYPE", "(SELECT 1)", "count(*)", "sum(id) OVER ()", "t", "t.*",
    "generate_series(1, 2)", "GROUPING(id)", "ROW()", "ctid", "tableoid", "xmin", "VALUE", " AS x",
    " FROM t", " UNION SELECT 1", " INTO x", " COLLATE \"C\"", " NOT VALID", " NO INHERIT",
    " NULLS NOT DISTINCT", " WITH (fillfactor = 50)", " TABLESPACE pg_default", " USING INDEX i",
    "PRIMARY KEY", "NOT NULL", "array<", "struct<", "map<", "record", "unknown", "cstring", "a.b.c",
]

SPARK = {"type": "struct", "fields": [
    field("id", "long", nullable=False, metadata={"comment": "Key", "delta.columnMapping.id": 1}),
    field("n", "decimal(9,2)", nullable=True, metadata={"CURRENT_DEFAULT": "1.5"}),
    field("c", "string", nullable=True, metadata={"__CHAR_VARCHAR_TYPE_STRING": "varchar(3)"}),
    field("m", {"type": "map", "keyType": "string", "valueContainsNull": True, "valueType": {
        "type": "array", "containsNull": False, "elementType": {
            "type": "struct", "fields": [field("at", "timestamp_ntz")]}}})]}

ICEBERG = {"type": "struct", "schema-id": 0, "identifier-field-ids": [1], "fields": [
    field("id", "long", id=1, required=True, doc="Key"),
    field("f", "fixed[4]", id=2, required=False, **{"write-default": "00010203"}),
    field("l", {"type": "list", "element-id": 4, "element-required": True, "element": {
        "type": "map", "key-id": 5, "key": "string", "value-id": 6, "value": "decimal(9, 2)",
        "value-required": False}}, id=3, required=False)]}

# Some files hold others: test_mutation.py writes a "schemaString" as JSON text.
FOREIGN = {
    "spark": [SPARK, {"metaData": {"schemaString": SPARK, "partitionColumns": ["id"],
                                   "configuration": {"delta.constraints.ok": "id > 0"}}}],
    "iceberg": [ICEBERG, {
        "format-version": 2, "current-schema-id": 0, "last-column-id": 6, "schemas": [ICEBERG],
        "default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": [
            {"source-id": 1, "field-id": 1000, "name": "b", "transform": "bucket[4]"}]}]}],
    "paimon": [{
        "version": 3, "id": 1, "highestFieldId": 4, "primaryKeys": ["id"], "partitionKeys": ["id"],
        "options": {}, "comment": "Orders", "fields": [
            field("id", "BIGINT NOT NULL", id=0, description="Key"),
            field("at", "TIMESTAMP(9) WITH LOCAL TIME ZONE", id=1),
            field("s", "VARCHAR(5)", id=4, defaultValue="'x'"),
            field("m", {"type": "MAP", "key": "STRING", "value": {"type": "ARRAY", "element": {
                "type": "ROW", "fields": [field("a", "DECIMAL(5, 1)", id=3)]}}}, id=2)]}],
    "flowman": [{"kind": "inline", "description": "Orders", "primaryKey": ["id"], "fields": [
        field("id", "long", nullable=False), field("s", "varchar(3)", default="x", format="a"),
        field("a", {"kind": "array", "containsNull": True,
                    "elementType": struct(field("d", "decimal(4,1)"))})]}],
    "avro": [{"type": "record", "name": "Order", "namespace": "shop", "doc": "Orders", "fields": [
        field("id", "long", aliases=["key"], default=1),
        field("n", {"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2},
              default="\u0001\u00ff"),
        field("at", {"type": "long", "logicalType": "timestamp-micros"}, default=0),
        field("day", {"type": "int", "logicalType": "date"}, default=1),
        field("e", {"type": "enum", "name": "E", "symbols": ["A", "B"]}, default="A"),
        field("f", {"type": "fixed", "name": "F", "size": 2}),
        field("u", ["null", "shop.E", {"type": "map", "values": "F"}], default=None),
        field("more", {"type": "array", "items": "Order"}, default=[])]}],
    "json_schema": [{
        "$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object",
        "required": ["id"], "properties": {
            "id": {"type": "integer", "minimum": 0, "maximum": 99, "default": 1},
            "s": {"type": ["string", "null"], "maxLength": 3, "description": "Code"},
            "at": {"type": "string", "format": "date-time"}, "e": {"enum": ["a", 1]},
            "n": {"anyOf": [{"type": "number", "multipleOf": 0.01}, {"type": "null"}]},
            "list": {"type": "array", "items": {"$ref": "#/$defs/node"}},
            "map": {"allOf": [{"type": "object", "additionalProperties": {"const": True}}]}},
        "$defs": {"node": {"type": "object", "properties": {"up": {"$ref": "#"}}}}}],
    "bigquery": [{
        "kind": "bigquery#table", "type": "TABLE", "description": "Orders",
        "tableConstraints": {"primaryKey": {"columns": ["id"]}}, "schema": {"fields": [
            field("id", "INT64", mode="REQUIRED", defaultValueExpression="1"),
            field("s", "STRING", maxLength="3", defaultValueExpression="'x'", collation="und:ci"),
            field("n", "NUMERIC", precision="5", scale="2", policyTags={"names": ["a"]}),
            field("r", "RANGE", rangeElementType={"type": "DATE"}),
            field("l", "RECORD", mode="REPEATED", fields=[
                field("at", "TIMESTAMP", defaultValueExpression="CURRENT_TIMESTAMP()")])]}}],
    "dbt": [{"version": 2, "models": [{
        "name": "orders", "description": "Orders", "latest_version": 2,
        "config": {"indexes": [{"columns": ["id"], "unique": True, "type": "btree"}]},
        "constraints": [{"type": "check", "expression": "id > 0", "name": "ok"},
                        {"type": "not_null", "columns": ["n"]}],
        "versions": [{"v": 1}, {"v": 2, "columns": [
            {"include": "all", "exclude": ["old"]}, {"name": "n", "data_type": "number(5,2)"}]}],
        "columns": [
            {"name": "id", "data_type": "int", "meta": {"a": 1}, "tests": ["unique"],
             "constraints": [{"type": "primary_key"},
                             {"type": "foreign_key", "to": "ref('other')", "to_columns": ["id"]}]},
            {"name": "old"}, {"name": "l", "data_type": "array"},
            {"name": "l.tags", "data_type": "array<string>", "quote": False}]}]},
            {"sources": [{"name": "shop", "tables": [{"name": "t", "columns": [{"name": "a"}]}]}]}],
}

EXPORTED = [format for format in FOREIGN if format not in ("bigquery", "dbt")]

BLUEPRINT = {"schemas": ["public"], "complete": {"grants": False},
             "types": [{"name": "state", "labels": ["on", "007"], "renamedLabels": {"on": "no"}}],
             "tables": [{"name": "orders", **DOCUMENTS[0]}, {"name": "copy", **DOCUMENTS[0]}],
             "views": [{"name": "v", "query": "SELECT 1", "materialized": True}]}

# An object of each kind, of which blueprint_of makes a seed.
APPLICATION = """
    CREATE SCHEMA app; CREATE TYPE app.state AS ENUM ('new', 'paid');
    CREATE DOMAIN app.email AS text CHECK (VALUE ~ '@'); CREATE TYPE app.pair AS (a int, b text);
    CREATE SEQUENCE app.numbers INCREMENT 2;
    CREATE FUNCTION app.keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE FUNCTION app.twice(n int) RETURNS int IMMUTABLE RETURN 2 * n;
    CREATE TABLE app.a (id serial PRIMARY KEY, state app.state DEFAULT 'new', mail app.email,
        pair app.pair) PARTITION BY RANGE (id);
    CREATE TABLE app.low PARTITION OF app.a FOR VALUES FROM (0) TO (9);
    CREATE TABLE app.b (id int REFERENCES app.a CHECK (app.twice(id) > 0)) WITH (fillfactor = 90);
    CREATE TRIGGER keep BEFORE INSERT ON app.b FOR EACH ROW EXECUTE FUNCTION app.keep();
    CREATE POLICY own ON app.b USING (id > 0); GRANT SELECT ON app.b TO PUBLIC;
    CREATE VIEW app.v AS SELECT id, state FROM app.a;
    CREATE MATERIALIZED VIEW app.m AS TABLE app.v; CREATE INDEX ON app.m (id);
    INSERT INTO app.a (mail) VALUES ('a@b'); INSERT INTO app.b VALUES (1)"""

YAML_FILES = ["""%YAML 1.1
---
relations:
  orders:
    kind: jdbcTable  # A comment.
    primaryKey: id
    schema: &schema
      kind: inline
      fields:
        - &id {name: id, type: long, nullable: no, default: !!int 7}
        - <<: [*id, {size: 1}]
          name: "n\\u00e9"
          description: >-
            Folded
            text
        - {name: 'on', type: &list {kind: array, elementType: &text string}, default: [a, ~]}
        - {name: 007, type: {kind: map, keyType: *text, valueType: *list}}
...
""", """fields:
- &a
  name: a
  type: text
  default: '007'
  nullIf: [NA, 1e3]
  metadata: &m {x: [1, {y: null}]}
- {<<: *a, name: b, metadata: [*m, *m], description: ~}
"""]

ODD_YAML = [
    *"[]{},:-?#&*!|>'\"%@`~\t\n\r\x01\x85\ufeff", "\n---\n", "\n...\n", ": ", "- ", "? ", "<<: ",
    "*id", "*a", "*schema", "&id ", "&a ", "!!str ", "!!map ", "!!null ", "!x ", "!%ff ", '"\\0"',
    '"\\xff"', "null", "no", "1e999999", "|+\n", "\n  ", "{{ x }}",
]

SCRIPT = [
    "\\restrict 1a\n", "SET standard_conforming_strings = on;",
    """CREATE UNLOGGED TABLE s.t (
        id int CONSTRAINT k PRIMARY KEY DEFERRABLE, n bigint NOT NULL, i smallint, e serial,
        a varchar(3) DEFAULT 'x' COLLATE "C" UNIQUE NULLS NOT DISTINCT CHECK (a > ''),
        m public.mood[] DEFAULT ARRAY['ok', 'sad']::mood[], g int GENERATED ALWAYS AS (id) STORED,
        o bigint REFERENCES other (id) ON DELETE SET NULL INITIALLY DEFERRED,
        CONSTRAINT x EXCLUDE (id WITH =)) WITH (fillfactor = 50, toast.autovacuum_enabled);""",
    "CREATE SEQUENCE s.q AS integer START 5 NO MINVALUE CYCLE;",
    "ALTER SEQUENCE s.q OWNED BY s.t.n;",
    "ALTER TABLE ONLY s.t ALTER n SET DEFAULT nextval('s.q'::regclass), OWNER TO mutator;",
    "ALTER TABLE s.t ALTER i ADD GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME s.r CACHE 2);",
    "ALTER TABLE t ADD COLUMN IF NOT EXISTS z int, ADD CHECK (id > 0) NOT VALID;",
    "COPY s.t (id) FROM stdin;\n1'\n\\.\n",
    "CREATE UNIQUE INDEX ix ON s.t (lower(a)) WHERE id > 0;",
    "CREATE TRIGGER tr BEFORE UPDATE ON s.t FOR EACH ROW EXECUTE FUNCTION f();",
    "CREATE POLICY p ON s.t USING (true);",
    "ALTER TABLE s.t ENABLE ROW LEVEL SECURITY, DISABLE TRIGGER tr, REPLICA IDENTITY FULL;",
    "COMMENT ON COLUMN s.t.id IS 'Key';", "COMMENT ON CONSTRAINT k ON s.t IS NULL;",
    "COMMENT ON SEQUENCE s.q IS '';", "COMMENT ON INDEX ix IS 'a';",
    "GRANT SELECT (id), INSERT ON s.t, s.q TO PUBLIC;", "DROP INDEX IF EXISTS s.gone",
]

ODD_SQL = [
    *ODD_TOKENS, "\\x", "\n\\.\n", "E'\\0'", 'U&"\\0061"', " UESCAPE '!'", "ONLY ", " DEFERRABLE",
    " CONSTRAINT c ", " LIKE t", " NONE", " RESTART", " AS text", " SETOF ",
    " PARTITION BY LIST (a)",
]
