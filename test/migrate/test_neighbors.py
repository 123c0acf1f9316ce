"""Tests migrations that must reckon with other tables, rules and namesakes."""

from collections import namedtuple

import pytest
from psycopg.types.json import Jsonb

from harness.cases import each_case
from harness.documents import field
from harness.queries import column, value


def script(conn, document, online=False):
    return value(conn, "SELECT reconcile.plan_sql('t', %s, 'STRICT', online => %s)",
                 Jsonb(document), online)


@pytest.mark.parametrize("online", [False, True])
def test_a_rebuilt_rule_follows_the_constraint_that_it_names(db, online):
    db.conn.execute("""
        CREATE TABLE t (id int CONSTRAINT old UNIQUE, code varchar(5));
        CREATE TABLE inbox (id int, code text);
        CREATE RULE pass_on AS ON INSERT TO inbox DO ALSO
            INSERT INTO t VALUES (new.id, new.code) ON CONFLICT ON CONSTRAINT old DO NOTHING""")
    db.psql(script(db.conn, {"fields": [field("id"), field("code", "varchar(9)")],
                             "constraints": [{"name": "one", "definition": "UNIQUE (id)"}]},
                   online))
    assert "ON CONSTRAINT one" in value(
        db.conn, "SELECT definition FROM pg_rules WHERE rulename = 'pass_on'")


Key = namedtuple("Key", "existing type")
KEYS = {"added": Key("", "int"),
        "validated": Key("ALTER TABLE t ADD CONSTRAINT link FOREIGN KEY (id) REFERENCES parent"
                         " NOT VALID", "int"),
        "retyped": Key("ALTER TABLE t ADD CONSTRAINT link FOREIGN KEY (id) REFERENCES parent",
                       "bigint")}
LINK = [{"name": "link", "definition": "FOREIGN KEY (id) REFERENCES parent (id)"}]
HIDE = "ALTER TABLE {} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"


@each_case(KEYS)
def test_a_foreign_key_finds_the_rows_that_forced_row_security_hides(db, case):
    owner = db.create_role("owner")
    owner.execute(f"""CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
                      CREATE TABLE t AS TABLE parent; {case.existing}; {HIDE.format('parent')}""")
    owner.execute("SELECT reconcile.migrate('t', %s, 'STRICT')",
                  [Jsonb({"fields": [field("id", case.type)], "constraints": LINK})])
    assert column(owner, "SELECT convalidated FROM pg_constraint WHERE conname = 'link'") == [True]
    assert column(owner, "TABLE parent") == []


def test_a_superusers_script_checks_hidden_rows_when_the_owner_runs_it(db):
    db.create_role("owner").execute(f"""CREATE TABLE parent (id int PRIMARY KEY);
                                        CREATE TABLE t AS SELECT 1 AS id; {HIDE.format('t')}""")
    run = db.psql(script(db.conn, {"fields": [field("id")], "constraints": LINK}), user="owner",
                  check=False)
    assert "violates foreign key" in run.stderr


def test_an_online_plan_gives_a_partitions_index_its_usual_name(db):
    db.conn.execute("""CREATE TABLE t (part int, n int) PARTITION BY LIST (part);
                       CREATE TABLE child PARTITION OF t DEFAULT; CREATE INDEX by_n ON t (n)""")
    db.psql(script(db.conn, {"fields": [field("part"), field("n")],
                             "indexes": [{"name": "by_n", "definition": "(n DESC)"}]}, online=True))
    assert column(db.conn, "SELECT indexname FROM pg_indexes WHERE tablename = 'child'") == [
        "child_n_idx"]


@pytest.mark.parametrize("path", ["public, PG_CATALOG", "pg_catalog_x, public, pg_catalog"])
def test_a_rebuilt_view_keeps_the_built_in_function_that_a_namesake_hides(conn, path):
    conn.execute("""CREATE TABLE t AS SELECT 'a'::varchar(5) AS code;
                    CREATE VIEW v AS SELECT upper(code) FROM t;
                    CREATE FUNCTION public.upper(text) RETURNS text RETURN 'namesake'""")
    conn.execute("SELECT set_config('search_path', %s, false)", [path])
    conn.execute("SELECT reconcile.migrate('t', %s)", [Jsonb([field("code", "text")])])
    assert column(conn, "TABLE v") == ["A"]
