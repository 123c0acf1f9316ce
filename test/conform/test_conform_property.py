"""Tests that every way to read gives the same rows, and that no row goes unaccounted for.

The tables, requests and policies are random, with fixed seeds.
"""

import json
import os
import random
from collections import Counter

import psycopg

ROUNDS = int(os.environ.get("RECONCILE_ROUNDS") or 200)
ROWS = 6
NAMES = ["a", "b", "C", "d e", "select", 'q"é']
TEXTS = ["", " ", "-", "0", "7", " 12 ", "1.5", "99999", "x", "true", "glad", "äöüßé", "2026-01-02",
         "{1,2}", '{"n": "3"}', "(1,a)", "it's \\"]
JSONS = ["null", "1", "2.5", '"7"', '"x"', "true", "[1, null]", '["a"]', "{}", '{"n": 1, "z": 2}',
         '{"N": "x", "s": "abcd"}', '[{"n": "4"}, null]']
SOURCES = {
    "text": TEXTS, "varchar(20)": TEXTS, "char(12)": TEXTS, 'text COLLATE "C"': TEXTS,
    "jsonb": JSONS, "json": JSONS, "int": ["0", "-1", "70000"], "bigint": ["1", "5000000000"],
    "numeric": ["1.50", "1e20", "NaN"], "float8": ["0.1", "-Infinity", "3"], "boolean": ["t", "f"],
    "date": ["2026-01-02", "infinity", "300000-01-01"], "timestamptz": ["2026-01-02 03:04:05.6+00"],
    "mood": ["glad", "sad"], "positive": ["1", "40000"], "int[]": ["{}", "{{1},{70000}}"],
    "text[]": ["{1,NULL}", "{abcd}"], "loose": ["(1,abcd)", "(x,)", "(,)"],
    "loose[]": ["{}", '{"(1,a)",NULL}', '{"(x,a)"}'],
}
TARGETS = ["text", "varchar(3)", "char(3)", "smallint", "int", "bigint", "numeric(4,1)", "float8",
           "boolean", "date", "timestamp(0)", "jsonb", "json", "mood", "positive", "smallint[]",
           "varchar(2)[]", "loose", "tight", "tight[]", "struct<n:int,s:char(2)>",
           "array<struct<n:int>>", "map<string,int>"]
POLICIES = [
    ["IGNORE", "ERROR", "ADD_COLUMNS_OR_IGNORE", "ADD_COLUMNS_OR_ERROR", "REMOVE_COLUMNS_OR_IGNORE",
     "REMOVE_COLUMNS_OR_ERROR"] + ["ADD_REMOVE_COLUMNS"] * 8,
    ["IGNORE", "ERROR", "CAST_COMPATIBLE_OR_ERROR", "CAST_COMPATIBLE_OR_IGNORE"] +
    ["CAST_ALWAYS"] * 8,
    ["IGNORE", "PAD", "TRUNCATE", "PAD_AND_TRUNCATE"],
]


def literal(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


def identifier(name):
    return '"' + name.replace('"', '""') + '"'


def random_field(rng, name, columns):
    field = {"name": rng.choice([name, name.upper() if name.isascii() else name]),
             "type": rng.choice(TARGETS), "nullable": rng.random() < 0.8}
    if rng.random() < 0.2:
        field["nullIf"] = rng.sample(TEXTS, 3)
    other = rng.choice(list(columns))
    if rng.random() < 0.15:
        field.update({"from": [other, "n"]} if columns[other] in ("json", "jsonb")
                     else {"using": identifier(other)})
    return field


def random_case(rng):
    """A script that makes the table t, and the arguments of a call up to on_error."""
    columns = {name: rng.choice(list(SOURCES) + ["text", "jsonb"] * 4)
               for name in rng.sample(NAMES, rng.randint(1, 4))}
    rows = [", ".join([str(i)] + [literal(rng.choice(SOURCES[kind] + [None]))
                                  for kind in columns.values()]) for i in range(ROWS)]
    names = [name for name in NAMES if rng.random() < (0.8 if name in columns else 0.15)]
    fields = [{"name": "id", "type": "int"}] + [random_field(rng, name, columns) for name in names]
    rng.shuffle(fields)
    definitions = ", ".join(f"{identifier(name)} {kind}" for name, kind in columns.items())
    return (f"CREATE TABLE t (id int, {definitions}); INSERT INTO t VALUES ({'), ('.join(rows)})",
            ", ".join(map(literal, ["t", json.dumps(fields), *map(rng.choice, POLICIES)])))


def attempt(conn, query):
    """The rows as {id: text}, or the SQLSTATE."""
    try:
        with conn.transaction():
            return dict(conn.execute(query).fetchall())
    except psycopg.DatabaseError as error:
        assert error.sqlstate[:2] in ("0A", "22", "23", "42"), error
        return error.sqlstate


def agreed_rows(conn, arguments):
    """What conform_sql's SELECT gives, once the inlined call and the fallback have given it too."""
    select, = conn.execute(f"SELECT reconcile.conform_sql({arguments})").fetchone()
    conn.execute(f"CREATE OR REPLACE VIEW shape AS {select}")
    names, columns = conn.execute("""
        SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum),
          string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', '
                     ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = 'shape'::regclass""").fetchone()
    call = f"reconcile.conform({arguments}) AS ({columns})"
    printed, inlined, fallback = [
        attempt(conn, f"SELECT id, ROW({names})::text FROM {source}")
        for source in [f"({select}) s", call, f"ROWS FROM ({call}) WITH ORDINALITY"]]
    assert printed == inlined == fallback
    return printed


def check(conn, arguments):
    """Returns which kind of case it was."""
    if attempt(conn, f"SELECT 0, reconcile.conform_sql({arguments})") == "42804":
        return "refused"
    strict, nulled, kept = [agreed_rows(conn, f"{arguments}, '{on_error}'")
                            for on_error in ["error", "null", "skip"]]
    rejects = conn.execute(f"""SELECT (source_row ->> 'id')::int, sqlstate
                               FROM reconcile.rejects({arguments})""").fetchall()
    assert sorted([*kept, *{key for key, _ in rejects}]) == list(range(ROWS))
    assert len(nulled) == ROWS and kept.items() <= nulled.items()
    failures = {sqlstate for _, sqlstate in rejects} - {"23502"}
    assert strict in failures if failures else strict == nulled
    return "dirty" if rejects else "clean"


def test_all_paths_agree_and_account_for_every_row(conn):
    conn.execute("""CREATE TYPE mood AS ENUM ('sad', 'glad');
                    CREATE DOMAIN positive AS int CHECK (VALUE > 0);
                    CREATE TYPE loose AS (n text, s text);
                    CREATE TYPE tight AS (s varchar(2), n int, more date)""")
    kinds = Counter()
    for seed in range(ROUNDS):
        script, arguments = random_case(random.Random(seed))
        try:
            with conn.transaction(force_rollback=True):
                conn.execute(script)
                kinds[check(conn, arguments)] += 1
        except (AssertionError, psycopg.Error) as error:
            raise AssertionError(f"seed {seed}: {script}; with {arguments}") from error
    assert min(kinds[kind] for kind in ["refused", "dirty", "clean"]) >= ROUNDS // 20, kinds
