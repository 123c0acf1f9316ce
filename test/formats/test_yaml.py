"""Tests the import of YAML: its syntax and limits, Flowman's files, documents and blueprints."""

import json
import re
from pathlib import Path

import psycopg
import pytest
import yaml
from psycopg.types.json import Jsonb

from formats.sources import Refused, default_row, load, load_noting, refusal, types
from harness.cases import for_each
from harness.queries import column, messages, value

# Each of these is something other than its text to some YAML reader.
WORDS = ["no", "on", "Yes", "y", "True", "false", "007", "0x1F", "0o7", "1.10", "1e3", "-0",
         "1_000", "12:30", "2026-01-31", ".inf", "+1", "123456789012345678901234567890"]

RELATIONS = """\
relations:
  orders:
    kind: jdbcTable
    table: "${prefix}orders"
    primaryKey: id
    indexes: {name: by_note, columns: note, unique: yes}
    partitions: {name: year, type: integer, granularity: 1}
    schema:
      kind: inline
      fields:
        - {name: id, type: LONG, nullable: no}
        - name: note
          description: |
            Two
            lines
  raw:
    kind: file
    schema: {kind: avro, file: raw.avsc}
"""


def inline(*fields):
    return "kind: inline\nfields:\n" + "".join(f"  - {field}\n" for field in fields)


def bomb(levels, leaf="x"):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, levels + 1)]
    return "\n".join([f"a0: &a0 {leaf}", *lines, inline("name: a")])


def test_words_stay_as_written_in_flowman(conn):
    fields = [f"{{name: {w}, default: {w}, description: {w}, format: {w}}}" for w in WORDS]
    document = load(conn, inline(*fields))
    assert [(f["name"], f["description"]) for f in document["fields"]] == [(w, w) for w in WORDS]
    assert [f["metadata"]["format"] for f in document["fields"]] == WORDS
    assert default_row(conn, document) == {word: word for word in WORDS}


def test_words_stay_as_written_in_documents_and_blueprints(conn):
    fields = load(conn, "".join(
        f"- {{name: {w}, type: text, description: {w}, nullIf: [{w}]}}\n" for w in WORDS))
    assert [(f["name"], f["description"]) for f in fields] == [(w, w) for w in WORDS]
    assert column(conn, "SELECT jsonb_array_elements(reconcile.import_schema(%s::text)"
                  " -> 0 -> 'nullIf') #>> '{}'",
                  f"- {{name: a, type: text, nullIf: [{', '.join(WORDS)}]}}") == WORDS
    assert load(conn, f"types: [{{name: e, labels: [{', '.join(WORDS)}]}}]") == {
        "types": [{"name": "e", "labels": WORDS}]}


def test_null_is_never_dropped_in_silence(conn):
    for word in "null", "~", "NULL":
        assert "quotes" in refusal(conn, inline(f"name: {word}")).message_hint
        assert "quotes" in refusal(conn, f"- {{name: a, type: int, nullIf: {word}}}").message_hint
        for key in "default", "description":
            for source in inline(f"{{name: a, {key}: {word}}}"), \
                    f"- {{name: a, type: int, {key}: {word}}}":
                assert "read as no value" in load_noting(conn, source)[1][0]
        assert default_row(conn, load(conn, inline(f"{{name: '{word}', default: '{word}'}}"))) == {
            word: word}


def test_a_default_that_lost_its_quotes_gets_a_notice(conn):
    for written, noted in [("'007'", True), ("007", True), ("2026-01-31", True), ("'user'", True),
                           ("\"'007'\"", False), ("'0'", False), ("1.10", False), ("now()", False)]:
        _, notices = load_noting(conn, f"\n- {{name: a, type: text, default: {written}}}")
        assert [notice.endswith("line 2") for notice in notices] == [True] * noted, written


def test_document_equals_its_json(conn):
    assert load(conn, """\
$schema: document.schema.json
fields:
  - {name: id, type: bigint, nullable: off, identity: always, sequence: {start: 5, cycle: yes}}
  - {name: total, type: "numeric(5,2)", default: 0, id: 2, metadata: {pii: false, n: [1, no]}}
description: null
options: {fillfactor: 80, autovacuum_enabled: off}
""") == {"$schema": "document.schema.json", "description": None,
         "options": {"fillfactor": 80, "autovacuum_enabled": "off"}, "fields": [
             {"name": "id", "type": "bigint", "nullable": False, "identity": "always",
              "sequence": {"start": 5, "cycle": True}},
             {"name": "total", "type": "numeric(5,2)", "default": 0, "id": 2,
              "metadata": {"pii": False, "n": [1, "no"]}}]}


def test_every_flag_of_a_field_is_a_boolean(conn):
    flags = dict.fromkeys(["nullable", "virtual", "rescue", "onlyNull"], False)
    source = "- name: a\n  type: jsonb\n" + "".join(f"  {flag}: no\n" for flag in flags)
    assert load(conn, source) == [{"name": "a", "type": "jsonb", **flags}]


def test_a_misspelled_key_gets_a_notice(conn):
    assert load_noting(conn, inline("{name: a, nulable: no}"))[1] == [
        "a key of a field is passed over: a.nulable"]


def test_blueprint_of_a_database_comes_back(conn):
    conn.execute("""
        CREATE TYPE answer AS ENUM ('yes', 'no', '1.10');
        CREATE SEQUENCE counter START 5 CYCLE;
        CREATE TABLE t (id serial PRIMARY KEY, a answer DEFAULT 'no', "007" text DEFAULT '007');
        CREATE MATERIALIZED VIEW v AS SELECT id FROM t""")
    blueprint = value(conn, "SELECT reconcile.blueprint_of('{public}')")
    assert load_noting(conn, yaml.safe_dump(blueprint)) == (blueprint, [])


def test_flowman_relations(conn):
    assert load(conn, RELATIONS, name="orders") == {
        "primaryKey": ["id"], "indexes": [{"name": "by_note", "columns": ["note"], "unique": True}],
        "fields": [{"name": "id", "type": "bigint", "nullable": False},
                   {"name": "note", "type": "text", "nullable": True,
                    "description": "Two\nlines\n"},
                   {"name": "year", "type": "integer", "nullable": False}]}
    assert "relations with a schema: orders, raw" in refusal(conn, RELATIONS).message_primary
    assert "line 18: the schema does not" in refusal(conn, RELATIONS, name="raw").message_primary
    assert refusal(conn, RELATIONS, name="x").message_hint == "Choose one of: orders, raw."


def test_ways_to_save_a_file(conn):
    expected = load(conn, RELATIONS, name="orders")
    for text in ["\ufeff" + RELATIONS.replace("\n", "\r\n"), f"%YAML 1.2\n---\n{RELATIONS}...\n",
                 f"--- # select\n{RELATIONS}---\n", RELATIONS.replace("kind: ", "kind:\t"),
                 RELATIONS.replace("relations:", '"relations" :'), "\n# create\n" + RELATIONS,
                 "größe der Tabelle: {a: , b: 1}\n" + RELATIONS]:
        assert load(conn, text, name="orders") == expected, text


def test_anchors_merges_and_tags(conn):
    document = load(conn, inline(
        "&a {name: a, type: int, nullable: false, description: &text First}",
        "&b {name: b, <<: *a, type: !!str date}",
        "{<<: [{name: c, description: &text !!str null}, *b], nullable: !!bool true}",
        "{name: d, '<<': *a, description: *text}"))
    assert [list(map(f.get, ["name", "type", "nullable", "description"]))
            for f in document["fields"]] == [
        ["a", "integer", False, "First"], ["b", "date", False, "First"],
        ["c", "date", True, "null"], ["d", "text", True, "null"]]


def test_an_alias_is_a_copy(conn):
    """A reference is resolved against the $id around it, which differs for the two copies."""
    document = load(conn, """\
properties:
  a: {$id: a, $defs: {x: {type: integer}}, properties: &inner {v: {$ref: '#/$defs/x'}}}
  b: {$id: b, $defs: {x: {type: boolean}}, properties: *inner}
""")
    assert [types(type) for type in types(document).values()] == [{"v": "bigint"}, {"v": "boolean"}]


DEEP = "".join(f"a{n}: &a{n} {'[' * 100}*a{n - 1}{']' * 100}\n" for n in range(1, 9))
WIDE = ("x: &x [" + ", ".join(f"{{name: f{n}}}" for n in range(400)) + "]\n"
        + inline(*(f"{{name: s{n}, type: {{kind: struct, fields: *x}}}}" for n in range(300))))

REFUSED = {
    "tab": Refused("kind: inline\nfields:\n\t- name: a", "22P02", "invalid YAML in line 3"),
    "open quote": Refused("a: 1\nb: 'x\nc: 2", "22P02", "quoted scalar from line 2"),
    "control character": Refused("a: 1\nb: \x01", "22P02", "line 2: control characters"),
    "only comments": Refused("# Nothing.", "22P02", "only comments"),
    "two documents": Refused("a: 1\n---\nb: 2", "22P02", "line 3: a second document"),
    "key twice": Refused("a: 1\nb: 2\n'a': 3", "22030", 'line 3: a mapping has the key "a" twice'),
    "two merges": Refused("<<: {}\n<<: {}", "22030", 'line 2: a mapping has the key "<<" twice'),
    "merge of a word": Refused("a: 1\n<<: [b]", "22P02", "line 2: the merge key"),
    "template": Refused("a: {{ doc('x') }}", "22P02", "stands between braces without a key"),
    "list as a key": Refused("a: {[b]: c}", "22P02", "line 1: a key is a list or a mapping"),
    "comma in a type": Refused("- {name: a, type: numeric(12,2)}", "22P02", 'line 1: "2)" stands'),
    "comma in a text": Refused(inline("{name: a, description: Net, in euros }"), "22P02",
                               'line 3: "in euros" stands'),
    "whose fields": Refused("- {name: a, type: STRING}\n- {name: b, type: INTEGER}", "22023",
                            "those of several formats"),
    "unknown alias": Refused("a: *b", "22P02", "*b has no anchor"),
    "cycle": Refused("a: &a\n  - *a", "22P02", "line 2: the alias *a stands inside"),
    "own tag": Refused("a: 1\nb: !include c.yml", "0A000", "line 2: the tag !include"),
    "binary": Refused("a: !!binary AA==", "0A000", "the tag !!binary"),
    "wrong tag": Refused("a: !!int 007", "22P02", "does not fit its tag"),
    "zero byte": Refused(inline('name: "a\\0b"'), "22023", "line 3: the string that starts"),
    "zero in a document": Refused('- {name: "a\\0", type: int}', "22023", "holds \\u0000"),
    "alias bomb": Refused(bomb(12, "[]"), "54000", "line 8: it has more than 3000000 values"),
    "long aliases": Refused(bomb(3, "x" * 20000), "54000", "line 4: schema document is larger"),
    "deep": Refused("a: " + "[" * 100000, "54000", "more than 64 levels"),
    "deep by aliases": Refused("a0: &a0 x\n" + DEEP, "54000", "line 7: schema is nested"),
    "wide by aliases": Refused(WIDE, "54000", "more than 100000 fields"),
    "unknown type": Refused(inline("name: a\n    type: word"), "22023", 'at "a" in line 4'),
    "name twice": Refused(inline("name: a", "name: a", "name: b"), "42701", "line 4: two fields"),
    "key of no field": Refused("primaryKey: b\n" + inline("name: a"), "22023", "in line 1: the"),
    "unknown key": Refused("fields:\n- name: a\n  type: int\n  nulable: no", "22023",
                           "line 4: invalid schema document at fields[0].nulable"),
    "in a bare list": Refused("- {name: a, type: int}\n- {name: b}", "22023", "line 2: invalid"),
    "in a blueprint": Refused("tables:\n- name: t\n  fields: 1", "22023", "line 3: invalid"),
    "broken JSON": Refused('{"kind": "inline", "fields": [],}', "22P02", "type json"),
}


def test_refusals(conn):
    for_each(REFUSED, lambda case: case.check(conn))
    assert "Put --- before YAML" in refusal(conn, "[{name: a, type: int}]").message_hint


def test_other_encodings(db):
    db.psql("CREATE DATABASE yaml_latin1 ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    try:
        with psycopg.connect(db.connect().info.dsn, dbname="yaml_latin1", autocommit=True,
                             client_encoding="UTF8") as conn:
            conn.execute("CREATE EXTENSION reconcile")
            assert list(types(load(conn, inline("name: größe", 'name: "\\u00e9"')))) == [
                "größe", "é"]
            error = refusal(conn, inline('name: "\\u20ac"'))
            assert (error.sqlstate, "line 3" in error.message_primary) == ("22P05", True)
    finally:
        db.psql("DROP DATABASE yaml_latin1 WITH (FORCE)")


def test_cancel_inside_libyaml(conn):
    """libyaml compares each directive with all before it, and reads them all for one event."""
    conn.execute("SET statement_timeout = 150")
    with pytest.raises(psycopg.errors.QueryCanceled):
        conn.execute("SELECT reconcile.import_schema(string_agg('%TAG !' || n || '! x', E'\\n'))"
                     " FROM generate_series(1, 100000) n")


def test_errors_leave_no_memory_behind(conn):
    def resident_kb():
        conn.execute("""DO $$ BEGIN FOR i IN 1..40 LOOP BEGIN
            PERFORM reconcile.import_schema('a: !x ' || repeat('y', 200000));
            EXCEPTION WHEN feature_not_supported THEN END; END LOOP; END $$""")
        return int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1])

    status = Path(f"/proc/{conn.info.backend_pid}/status")
    if not status.exists():
        pytest.skip("needs /proc")
    # The first rounds fill what the allocator keeps for reuse.
    resident_kb()
    before = resident_kb()
    assert resident_kb() - before < 4000


def test_samples_read_the_same_as_yaml(conn, shared):
    names = json.loads((shared / "formats/expected.json").read_text())
    for name in (name for name in names if "delta" not in name):
        text = (shared / "formats" / name).read_text()
        dumped = yaml.safe_dump(json.loads(text), sort_keys=False)
        assert load(conn, dumped) == load(conn, text), name


def test_flowman_samples(conn, shared):
    paths = sorted((shared / "formats/flowman").glob("*.yml")) or pytest.skip("no sample files")
    for path in paths:
        for name, relation in yaml.safe_load(path.read_text())["relations"].items():
            if "fields" in relation.get("schema", {}):
                document = load(conn, path.read_text(), name=name)
                assert document == load(conn, relation), (path, name)
                conn.execute("SELECT reconcile.migrate(%s, %s)",
                             [f'"{path.stem} {name}"', Jsonb(document)])


def test_the_policies_of_a_flowman_relation_are_not_dropped_in_silence(conn):
    with messages(conn, "NOTICE") as notices:
        conn.execute("SELECT reconcile.import_schema(%s::text)", [
            "relations:\n  t:\n    kind: jdbcTable\n    migrationPolicy: STRICT\n"
            "    schema: {kind: inline, fields: [{name: id, type: long}]}"])
    assert "migrationPolicy" in "".join(notices)
