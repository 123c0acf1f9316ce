"""Tests that spoiled input gets an answer or a proper error: no crash, internal error or hang.

$RECONCILE_ROUNDS is the number of inputs per test. Input n is the same in every run.
"""

import copy
import json
import os
import random
import re
from collections import Counter

import psycopg
import pytest
import yaml

import mutation_seeds as seeds
from harness.documents import field

ROUNDS = int(os.environ.get("RECONCILE_ROUNDS") or 40)
QUERY_CANCELED = "57014"

DOCUMENT_CALLS = [
    "explode(%(input)s)",
    "field_names(%(input)s)",
    "assert_no_duplicates(%(input)s)",
    "merge_schemas(%(input)s, %(other)s, true)",
    "merge_schemas(%(other)s, %(input)s, false, true)",
    "(SELECT merge_schemas_agg(d) FROM unnest(ARRAY[%(input)s, %(other)s]::jsonb[]) d) s",
    "(SELECT infer_schema(d) FROM unnest(ARRAY[%(input)s, %(other)s]::jsonb[]) d) s",
    "export_schema(%(input)s, %(format)s)",
    "diff('t', %(input)s, %(policy)s)",
    "matches('t', %(input)s)",
    "plan('t', %(input)s, %(policy)s, online => true)",
    "plan_sql('t', %(input)s, %(policy)s, 'ALTER_REPLACE')",
    "preflight('t', %(input)s, %(policy)s)",
    "migrate('t', %(input)s, %(policy)s, allow_lossy => true, allow_drop => true)",
    "migrate('fresh_table', %(input)s)",
    "conform('t', %(input)s, on_error => %(on_error)s) AS c(id bigint)",
    "read('t', %(input)s) AS c(id int)",
    "conform_as(NULL::other, 't', %(input)s, on_error => %(on_error)s)",
    "conform_to_jsonb('t', %(input)s, on_error => %(on_error)s)",
    "conform_sql('t', %(input)s)",
    "rejects('t', %(input)s)",
    "create_view('v', 't', %(input)s, late_binding => %(policy)s::text = 'STRICT')",
    "write('fresh_table', 't', 'APPEND', requested => %(input)s, on_error => %(on_error)s)",
    "write_query('t', 'TABLE t', 'UPDATE', evolve => true, requested => %(input)s)",
    "register('t', %(input)s) r, LATERAL verify(CASE WHEN r > 0 THEN 't' END)",
    "register('built', %(input)s, 't') r, LATERAL build(CASE WHEN r > 0 THEN ARRAY['built'] END)",
]


def slots(tree):
    """Every (container, key) in a JSON tree."""
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    for key in keys:
        yield tree, key
        yield from slots(tree[key])


def spoil_text(rng, text, donors=(), odd_tokens=seeds.ODD_TOKENS):
    tokens = re.findall(r"\w+|\W", text) or [""]
    at = rng.randrange(len(tokens))
    odd = rng.choice(odd_tokens)
    tokens[at] = rng.choice(["", odd, odd + tokens[at], tokens[at] + odd, tokens[at] * 2,
                             rng.choice(tokens), rng.choice([odd, *donors])])
    return "".join(tokens[:at] if rng.random() < 0.05 else tokens)


def spoil_tree(rng, tree, donors):
    """Makes one to three changes. Parts of the donors make changes that are nearly right."""
    root = [copy.deepcopy(tree)]
    parts = list(slots(donors))
    for _ in range(rng.choice([1, 1, 2, 3])):
        parent, key = rng.choice(list(slots(root)))
        donor, donor_key = rng.choice(parts)
        alike = [other[name] for other, name in parts if name == key] or [None]
        odd = [value for value in seeds.ODD_VALUES if isinstance(value, type(parent[key]))]
        change = rng.choice(["odd", "odd", "alike", "alike", "text", "graft", "drop", "wrap"])
        if change == "text" and isinstance(parent[key], str):
            parent[key] = spoil_text(rng, parent[key])
        elif change == "graft" and isinstance(parent, dict):
            parent[str(donor_key)] = copy.deepcopy(donor[donor_key])
        elif change == "graft":
            parent.append(copy.deepcopy(rng.choice(alike)))
        elif change == "drop" and parent is not root:
            del parent[key]
        elif change == "wrap":
            parent[key] = [parent[key]]
        else:
            values = rng.choice([odd, seeds.ODD_VALUES]) if change == "odd" else alike
            parent[key] = copy.deepcopy(rng.choice(values))
    return root[0]


class Trial:
    """Makes calls as an ordinary role, undoes them, and keeps one fault of each kind."""

    def __init__(self, db):
        db.create_role("mutator").execute(seeds.TABLES)
        self.db = db
        self.outcomes = Counter()
        self.faults = {}
        self.connect()

    def connect(self):
        self.conn = self.db.connect(
            "mutator", cursor_factory=psycopg.ClientCursor,
            options="-c search_path=public,reconcile -c statement_timeout=30s -c jit=off"
                    " -c client_min_messages=error")

    def call(self, call, **arguments):
        """The first row's first value as text, or None."""
        statement = self.conn.cursor().mogrify(f"SELECT * FROM {call}", arguments)
        try:
            cursor = self.conn.execute(f"BEGIN; {statement}; ROLLBACK")
        except psycopg.Error as error:
            self.outcomes["refused"] += 1
            state = error.sqlstate or "XX"
            if state.startswith("XX") or state == QUERY_CANCELED:
                kind = re.sub(r'\d+|".*"', "", str(error).splitlines()[0])
                self.faults.setdefault(kind, f"{state} {error}\n{statement}")
            if self.conn.broken:
                pytest.fail(self.report(), pytrace=False)
            self.conn.execute("ROLLBACK")
            return None
        self.outcomes["answered"] += 1
        cursor.nextset()
        value = cursor.pgresult.get_value(0, 0) if cursor.rowcount and cursor.description else None
        return value and value.decode()

    def call_with_document(self, rng, document, count=len(DOCUMENT_CALLS)):
        for call in rng.sample(DOCUMENT_CALLS, count):
            self.call(call, input=json.dumps(document),
                      other=json.dumps(rng.choice(seeds.DOCUMENTS)),
                      format=rng.choice(seeds.EXPORTED),
                      policy=rng.choice(["STRICT", "RELAXED"]),
                      on_error=rng.choice(["error", "null", "skip"]))

    def report(self):
        return "\n\n".join(self.faults.values())

    def check(self):
        assert not self.faults, self.report()
        # Inputs that were all refused at the door would show nothing.
        assert min(self.outcomes["answered"], self.outcomes["refused"]) >= (
            self.outcomes.total() // 20), self.outcomes


@pytest.fixture
def trial(db):
    return Trial(db)


def rounds():
    return map(random.Random, range(ROUNDS))


def test_every_call_answers_for_some_seed(trial):
    for call in DOCUMENT_CALLS:
        trial.outcomes.clear()
        for document in map(json.dumps, [*seeds.DOCUMENTS, {"fields": [field("id", "bigint")]}]):
            trial.call(call, input=document, other=document, format="avro", policy="RELAXED",
                       on_error="null")
        assert trial.outcomes["answered"], call
    assert not trial.faults, trial.report()


def test_documents(trial):
    donors = [*seeds.DOCUMENTS, *(field("n", type) for type in seeds.TYPES)]
    for rng in rounds():
        trial.call_with_document(rng, spoil_tree(rng, rng.choice(seeds.DOCUMENTS), donors))
    trial.check()


BLUEPRINT_CALLS = [
    "diff_all(%(input)s, %(policy)s)", "plan_all(%(input)s, %(policy)s, online => true)",
    "plan_all_sql(%(input)s, %(policy)s, allow_drop => true)",
    "preflight_all(%(input)s, %(policy)s)",
    "migrate_all(%(input)s, %(policy)s, allow_drop => true)",
    "register_all('app', %(input)s) version, verify(CASE WHEN version > 0 THEN 'app' END)"]


def test_blueprints(trial):
    trial.db.conn.execute(f'GRANT CREATE ON DATABASE "{trial.db.name}" TO mutator')
    trial.conn.execute(seeds.APPLICATION)
    present = json.loads(trial.call("blueprint_of('{app}')"))
    present["tables"][0]["checks"] = [{"name": "a", "eachRow": "id > 0"},
                                      {"name": "b", "overall": "count(*) < 9"}]
    blueprints = [present, {**present, "enforce": True, "unmanaged": ["v*"]}, seeds.BLUEPRINT]
    for rng in rounds():
        blueprint = spoil_tree(rng, rng.choice(blueprints), [*blueprints, *seeds.DOCUMENTS])
        for call in rng.sample(BLUEPRINT_CALLS, 3):
            trial.call(call, input=json.dumps(blueprint), policy=rng.choice(["STRICT", "RELAXED"]))
    trial.check()


def test_type_strings(trial):
    for rng in rounds():
        type, other = rng.sample(seeds.TYPES, 2)
        if rng.random() < 0.7:
            type = spoil_text(rng, type, seeds.TYPES)
        for a, b in (type, other), (other, type):
            trial.call("cast_kind(%(a)s, %(b)s)", a=a, b=b)
            trial.call("merge_types(%(a)s, %(b)s, true)", a=json.dumps(a), b=json.dumps(b))
        name = rng.choice(["total", "payload", "p", "ps", "m", "n", "added"])
        trial.call_with_document(rng, [field("id", "bigint"), field(name, type)], 12)
    trial.check()


def test_expressions(trial):
    for rng in rounds():
        text = spoil_text(rng, rng.choice(seeds.EXPRESSIONS), seeds.EXPRESSIONS)
        document = {"fields": [field("id", "bigint"), field("mail", "text"), field("p", "pair"),
                               field("n", "numeric"), field("added", "int")]}
        key = rng.choice(["default", "generated", "using", "using", "indexes", "constraints",
                          "partitionBy"])
        if key == "indexes":
            document[key] = [{"definition": f"USING btree (({text})) WHERE ({text}) > 0"}]
        elif key == "constraints":
            document[key] = [{"name": "c", "definition": f"CHECK (({text}) > 0)"}]
        elif key == "partitionBy":
            document[key] = f"LIST (({text}))"
        else:
            rng.choice(document["fields"][-2:])[key] = text
        trial.call_with_document(rng, document, 12)
        query = f"SELECT {text} AS id FROM t"
        trial.call("schema_of_query(%(query)s)", query=query)
        trial.call("write_query('other', %(query)s, 'OVERWRITE')", query=query)
    trial.check()


def test_names_and_partitions(trial):
    partition = {"mail": "a@b", "n": 1.25, "m": "ok", "p": "(1,x)", "day": None, "payload": "{}"}
    for rng in rounds():
        name = spoil_text(rng, rng.choice(["t", 'public."t"', "pg_temp.t"]))
        trial.call("register(%(name)s, '[]')", name=name)
        trial.call("plan(%(name)s, '[]')", name=name)
        trial.call("conform_sql(%(name)s, '[]')", name=name)
        trial.call("create_view(%(name)s, 't', '[]')", name=name)
        trial.call("write(%(name)s, 'other', 'APPEND')", name=name)
        trial.call("write_query('t', 'SELECT 9 AS id', 'OVERWRITE', %(partition)s)",
                   partition=json.dumps(spoil_tree(rng, partition, [partition])))
    trial.check()


def foreign_text(tree):
    tree = copy.deepcopy(tree)
    for parent, key in reversed(list(slots(tree))):
        if key == "schemaString":
            parent[key] = json.dumps(parent[key])
    return json.dumps(tree)


@pytest.mark.parametrize("format", seeds.FOREIGN)
def test_importers(trial, format):
    files = seeds.FOREIGN[format]
    for file in files:
        assert trial.call("import_schema(%(text)s)", text=foreign_text(file))
    for rng in rounds():
        donors = files if rng.random() < 0.8 else seeds.FOREIGN
        text = foreign_text(spoil_tree(rng, rng.choice(files), donors))
        trial.call("import_schema(%(text)s::json)", text=text)
        trial.call("import_schema(%(text)s::jsonb, %(format)s)", text=text,
                   format=rng.choice(list(seeds.FOREIGN)))
        trial.call("import_schema(%(text)s)", text=spoil_text(rng, text))
        if document := trial.call("import_schema(%(text)s, %(format)s)", text=text, format=format):
            trial.call_with_document(rng, json.loads(document), 3)
    trial.check()


def test_yaml(trial):
    """A YAML dump has aliases wherever its tree holds one list or dict twice."""
    trees = [*seeds.DOCUMENTS, seeds.BLUEPRINT, *(files[0] for files in seeds.FOREIGN.values())]
    for text in seeds.YAML_FILES + [yaml.safe_dump(tree) for tree in trees]:
        assert trial.call("import_schema(%(text)s)", text=text), text
    for rng in rounds():
        tree = spoil_tree(rng, rng.choice(trees), trees)
        text = "---\n" + yaml.safe_dump(tree, default_flow_style=rng.choice([False, None, True]))
        trial.call("import_schema(%(text)s)", text=text)
        trial.call("import_schema(%(text)s, %(format)s)", text=text,
                   format=rng.choice([*seeds.FOREIGN, "sql", "document", "blueprint"]))
        for text in text, *seeds.YAML_FILES:
            for _ in range(rng.choice([1, 1, 3])):
                text = spoil_text(rng, text, odd_tokens=seeds.ODD_YAML)
            trial.call("import_schema(%(text)s, NULL, %(name)s)", text=text,
                       name=rng.choice([None, None, None, "orders", "orders_v1"]))
    trial.check()


def test_sql_scripts(trial):
    assert trial.call("import_schema(%(text)s)", text="".join(seeds.SCRIPT))
    for rng in rounds():
        for _ in range(4):
            statements = [sql for sql in seeds.SCRIPT if "TABLE s.t (" in sql or rng.random() < 0.7]
            at = rng.randrange(len(statements))
            statements[at] = spoil_text(rng, statements[at], odd_tokens=seeds.ODD_SQL)
            if rng.random() < 0.3:
                statements.insert(at, rng.choice(seeds.SCRIPT))
            document = trial.call("import_schema(%(text)s, 'sql')", text="".join(statements))
        if document:
            trial.call_with_document(rng, json.loads(document), 3)
    trial.check()


def test_conversion_functions(trial):
    """Anyone can call them. The options to spoil are those that the extension writes itself."""
    options = [{"path": "x", "exact": True, "nullIf": ["12"], "format": "999"},
               {"path": "x", "cut": True, "truncate": 2, "pad": 4, "nullOnError": True}]
    calls = []
    for document in map(json.dumps, seeds.DOCUMENTS):
        select = trial.call("conform_sql('t', %(input)s, on_error => 'skip')", input=document)
        calls += [(value, shape, json.loads(text)) for value, shape, text in re.findall(
            r"convert\w*\((\w+), (NULL::[^']+), '([^']+)'\)", select or "")]
    options += [call[2] for call in calls]
    assert any("nested" in option for option in options)
    for rng in rounds():
        for function in "convert", "convert_problem", "convert_serial", "convert_problem_serial":
            value, shape, option = rng.choice(calls)
            if rng.random() < 0.6:
                value, option = rng.choice(seeds.VALUES), rng.choice(options)
            if rng.random() < 0.6:
                shape = f"(NULL::{rng.choice(seeds.SHAPES)}[])[1]"
            for option in option, spoil_tree(rng, option, [options, seeds.DOCUMENTS]):
                trial.call(f"(SELECT reconcile.{function}({value}, {shape}, %(option)s) FROM t) c",
                           option=json.dumps(option))
    trial.check()
