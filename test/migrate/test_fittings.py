"""Tests the keys for triggers, row security, grants, storage, partitions and inheritance.

Each shape is written twice, as SQL and as a document.  Migrating any shape of a group to the
document of any other must give the dump of that other's SQL.
"""

from collections import namedtuple
from itertools import product

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.cases import each_case, for_each
from harness.documents import field
from harness.queries import column, value
from migrate.support import steps

Shape = namedtuple("Shape", "sql keys")

FIELDS = [field("id", nullable=False), field("code", "varchar(9)"), field("note", "text")]
COLUMNS = "(id int NOT NULL, code varchar(9), note text)"
TABLE = f"CREATE TABLE t {COLUMNS};"
BY_ID = f"CREATE TABLE t {COLUMNS} PARTITION BY RANGE (id);"
NOTHING = {"triggers": [], "rowPolicies": [], "rowSecurity": False, "grants": [], "options": {},
           "replicaIdentity": "default", "unlogged": False, "inherits": [], "indexes": []}
SETUP = """
    DROP SCHEMA public CASCADE; CREATE SCHEMA public AUTHORIZATION pg_database_owner;
    GRANT ALL ON SCHEMA public TO PUBLIC; SET ROLE keeper;
    CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';
    CREATE TABLE members (who name, id int); CREATE TABLE base (id int); CREATE TABLE other ();"""


def partition(name, low, high, **keys):
    return {"name": name, "bound": f"FOR VALUES FROM ({low}) TO ({high})", **keys}


def partition_sql(name, low, high):
    return f"CREATE TABLE {name} PARTITION OF t FOR VALUES FROM ({low}) TO ({high});"


def partitioned(*partitions, **keys):
    return {"partitionBy": "RANGE (id)", "partitions": list(partitions), **keys}


GROUPS = {
    "triggers": {
        "none": Shape(TABLE, {}),
        "short": Shape(
            TABLE + """CREATE TRIGGER a BEFORE INSERT OR UPDATE OF code, id ON t FOR EACH ROW
                       WHEN (new.code IN ('x', 'y')) EXECUTE FUNCTION noop('it''s', 1)""",
            {"triggers": [{"name": "a", "definition": """before update of code, id or insert
                for each row when (NEW.code in ('x','y')) execute procedure noop('it''s', 1)"""}]}),
        "whole statements": Shape(
            TABLE + """CREATE TRIGGER a AFTER UPDATE ON t FOR EACH ROW
                           WHEN (old.* IS DISTINCT FROM new.*) EXECUTE FUNCTION noop();
                       CREATE CONSTRAINT TRIGGER "B" AFTER DELETE ON t INITIALLY DEFERRED
                           FOR EACH ROW EXECUTE FUNCTION noop()""",
            {"triggers": ["CREATE TRIGGER a AFTER UPDATE ON public.t FOR EACH ROW"
                          " WHEN (OLD IS DISTINCT FROM NEW) EXECUTE FUNCTION noop();",
                          'CREATE CONSTRAINT TRIGGER "B" AFTER DELETE ON t DEFERRABLE'
                          " INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION noop()"]}),
        **{f"described, {word}": Shape(
            TABLE + f"""CREATE TRIGGER a AFTER UPDATE ON t REFERENCING NEW TABLE n OLD TABLE o
                            EXECUTE FUNCTION noop();
                        ALTER TABLE t {word} TRIGGER a; COMMENT ON TRIGGER a ON t IS '{word}'""",
            {"triggers": [{"name": "a", "enabled": enabled, "description": word, "definition":
                           "AFTER UPDATE ON t REFERENCING OLD TABLE AS o NEW TABLE AS n"
                           " EXECUTE FUNCTION noop()"}]})
           for word, enabled in {"DISABLE": False, "ENABLE ALWAYS": "always"}.items()}},
    "row security": {
        "none": Shape(TABLE, {}),
        "on": Shape(
            TABLE + """ALTER TABLE t ENABLE ROW LEVEL SECURITY;
                       CREATE POLICY p ON t USING (note = current_user)""",
            {"rowSecurity": True,
             "rowPolicies": [{"name": "p", "definition": "USING (note = current_user)"}]}),
        "forced": Shape(
            TABLE + """ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                       CREATE POLICY p ON t AS RESTRICTIVE FOR UPDATE TO clerk, reader
                           USING (EXISTS (SELECT FROM members m WHERE m.id = t.id AND who = note))
                           WITH CHECK (code IN ('a', 'b'));
                       COMMENT ON POLICY p ON t IS 'members only'""",
            {"rowSecurity": "forced", "rowPolicies": [{"description": "members only", "definition":
             """create policy p on t as restrictive for update to reader, clerk
                using (exists (select from members m where m.id = t.id and who = note))
                with check (code in ('a', 'b'))"""}]})},
    "grants": {
        "none": Shape(TABLE, {}),
        "table": Shape(
            TABLE + "GRANT SELECT, UPDATE ON t TO clerk; GRANT SELECT ON t TO PUBLIC",
            {"grants": [{"role": "clerk", "privileges": ["select", "UPDATE"]},
                        {"role": "PUBLIC", "privileges": "SELECT"}]}),
        "table and columns": Shape(
            TABLE + "GRANT ALL ON t TO clerk WITH GRANT OPTION; GRANT UPDATE (note) ON t TO clerk",
            {"grants": [{"role": "clerk", "privileges": ["ALL"], "grantable": True},
                        {"role": "clerk", "privileges": ["UPDATE"], "columns": ["note"]}]}),
        "columns": Shape(
            TABLE + "GRANT UPDATE (code, note) ON t TO clerk",
            {"grants": [{"role": "clerk", "privileges": "UPDATE", "columns": ["code", "note"]}]})},
    "storage": {
        "none": Shape(TABLE, {}),
        "options": Shape(
            f"CREATE TABLE t {COLUMNS} WITH (fillfactor = 70, toast.autovacuum_enabled = false);"
            "ALTER TABLE t REPLICA IDENTITY FULL",
            {"options": {"fillfactor": 70, "toast.autovacuum_enabled": "off"},
             "replicaIdentity": "FULL"}),
        "unlogged": Shape(
            f"CREATE UNLOGGED TABLE t {COLUMNS} WITH (fillfactor = 50);"
            "CREATE UNIQUE INDEX i ON t (id); ALTER TABLE t REPLICA IDENTITY USING INDEX i",
            {"unlogged": True, "options": {"fillfactor": "50"}, "replicaIdentity": {"index": "i"},
             "indexes": [{"name": "i", "unique": True, "columns": ["id"]}]})},
    "inheritance": {
        "none": Shape(TABLE, {}),
        "one": Shape(TABLE + "ALTER TABLE t INHERIT base", {"inherits": ["base"]}),
        "another": Shape(TABLE + "ALTER TABLE t INHERIT other", {"inherits": "public.other"})},
    "partitions": {
        "none": Shape(BY_ID, partitioned()),
        "two": Shape(BY_ID + partition_sql("low", 0, 10) + partition_sql("high", 10, "MAXVALUE"),
                     partitioned(partition("low", "'0'", "5 + 5", indexes=[], options={}),
                                 partition("high", 10, "maxvalue"))),
        "moved, with parts of their own": Shape(
            BY_ID + partition_sql("low", 0, 20) + partition_sql("high", 20, 30) + """
                CREATE INDEX own ON low (code); ALTER TABLE low SET (fillfactor = 60);
                CREATE INDEX by_note ON t (note)""",
            partitioned(partition("low", 0, 20, options={"fillfactor": 60},
                                  indexes=[{"name": "own", "columns": ["code"]}]),
                        partition("public.high", 20, 30),
                        indexes=[{"name": "by_note", "columns": ["note"]}])),
        "nested": Shape(
            BY_ID + """CREATE TABLE rest PARTITION OF t DEFAULT PARTITION BY LIST (lower(code));
                       CREATE TABLE ab PARTITION OF rest FOR VALUES IN ('a', 'b', NULL)
                           PARTITION BY HASH (id);
                       CREATE TABLE leaf PARTITION OF ab
                           FOR VALUES WITH (MODULUS 1, REMAINDER 0)""",
            partitioned({"name": "rest", "bound": "default", "partitionBy": "list (lower(code))",
                         "partitions": [{
                             "name": "ab", "bound": "for values in ('a', 'b', null)",
                             "partitionBy": "HASH (id)", "partitions": [{
                                 "name": "leaf",
                                 "bound": "FOR VALUES WITH (modulus 1, remainder 0)"}]}]}))}}


@pytest.fixture
def keeper(db):
    """A database whose connection can become the ordinary role keeper, who owns the tables."""
    db.conn.execute("CREATE ROLE clerk; CREATE ROLE reader; CREATE ROLE keeper LOGIN")
    start(db, "")
    return db


def start(db, sql):
    db.conn.execute("RESET ROLE;" + SETUP + sql)


def document(keys, fields=FIELDS):
    return Jsonb({"fields": fields, **keys})


def dump(db):
    """The statements of a dump, in any order, and with varchar lists in one of their two forms."""
    lines = db.pg_dump("--schema-only", "--schema=public").replace("::text[]", "").replace(
        "::text", "").replace("(", "").replace(")", "").splitlines()
    return sorted(line for line in lines if line and not line.startswith(("--", "\\")))


def migrate(conn, wanted, arguments="'STRICT', allow_drop => true"):
    return column(conn, f"SELECT sql FROM reconcile.migrate('t', %s, {arguments})", wanted)


def by_migrate(db, wanted):
    migrate(db.conn, wanted)


def by_script(db, wanted):
    db.psql(value(db.conn, "SELECT reconcile.plan_sql('t', %s, 'STRICT')", wanted), user="keeper")


def online(db, wanted):
    try:
        script = value(db.conn, "SELECT reconcile.plan_sql('t', %s, 'STRICT', online => true)",
                       wanted)
    except psycopg.errors.FeatureNotSupported as error:
        assert "make the table" in str(error) or "drop a partition" in str(error)
        return by_migrate(db, wanted)
    db.psql(script, user="keeper")


# The script has the statements that by_migrate runs on every server.
@pytest.mark.parametrize("apply", [
    by_migrate, pytest.param(by_script, marks=pytest.mark.slow), online])
@each_case(GROUPS)
def test_any_shape_becomes_any_other(keeper, apply, case):
    dumps = {}
    for name, shape in case.items():
        start(keeper, shape.sql)
        dumps[name] = dump(keeper)

    def check(pair):
        before, after = pair
        wanted = document({**NOTHING, **case[after].keys})
        start(keeper, case[before].sql if before else "")
        assert value(keeper.conn, "SELECT reconcile.matches('t', %s, 'STRICT')",
                     wanted) == (before == after)
        apply(keeper, wanted)
        found = dump(keeper)
        assert found == dumps[after], set(found) ^ set(dumps[after])
        assert migrate(keeper.conn, wanted) == []

    for_each({f"{before} to {after}": (before, after)
              for before, after in product([None, *case], case)}, check)


@pytest.mark.parametrize("group", [name for name in GROUPS if name != "inheritance"])
def test_a_replaced_table_ends_as_requested(keeper, group):
    def check(pair):
        before, after = pair
        wanted = document({**NOTHING, **after.keys})
        start(keeper, before.sql + "; ALTER TABLE t ADD extra int")
        migrate(keeper.conn, wanted, "'STRICT', 'REPLACE'")
        assert migrate(keeper.conn, wanted) == []

    shapes = GROUPS[group]
    for_each({f"{a} to {b}": (shapes[a], shapes[b]) for a, b in product(shapes, shapes)}, check)


@pytest.mark.parametrize("group", ["triggers", "row security", "grants", "storage"])
def test_the_predicted_costs_are_the_real_ones(keeper, group):
    shapes = list(GROUPS[group].values())
    writer = keeper.connect()
    for before, after in product(shapes, shapes):
        start(keeper, before.sql)
        steps.run_checked(keeper.conn, writer,
                          steps.plan(keeper.conn, document({**NOTHING, **after.keys})))


@each_case(GROUPS)
def test_relaxed_and_absent_keys_take_nothing_away(keeper, case):
    lists = {key: none for key, none in NOTHING.items() if none in ([], {}) and none is not False}
    for shape in case.values():
        start(keeper, shape.sql)
        assert migrate(keeper.conn, document({})) == []
        assert migrate(keeper.conn, document({**lists, "partitions": []}), "'RELAXED'") == []


def test_unmanaged_names_stay(keeper):
    start(keeper, BY_ID + partition_sql("archive", 0, 1) + """
        CREATE TRIGGER audit AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION noop();
        CREATE POLICY theirs ON t USING (true)""")
    assert migrate(keeper.conn, document(
        {**NOTHING, "partitions": [], "unmanaged": ["archive", "audit", "theirs"]})) == []


def test_one_migration_changes_columns_and_all_that_names_them(keeper):
    start(keeper, TABLE + """
        INSERT INTO t VALUES (1, '7', 'gone'); GRANT SELECT (code) ON t TO clerk;
        CREATE POLICY stays ON t USING (code <> ''); CREATE POLICY goes ON t USING (note <> '');
        CREATE TRIGGER a BEFORE UPDATE OF note ON t FOR EACH ROW EXECUTE FUNCTION noop()""")
    wanted = document(
        {"rowPolicies": [{"name": "stays", "definition": "USING (number > 0 AND flag)"}],
         "triggers": [{"name": "a", "definition":
                       "BEFORE UPDATE OF number FOR EACH ROW EXECUTE FUNCTION noop()"}],
         "grants": [{"role": "clerk", "privileges": "SELECT", "columns": ["number", "flag"]}]},
        [FIELDS[0], field("number", renamedFrom="code"), field("flag", "boolean")])
    migrate(keeper.conn, wanted)
    assert keeper.conn.execute("TABLE t").fetchall() == [(1, 7, None)]
    assert column(keeper.conn, "SELECT qual FROM pg_policies") == ["((number > 0) AND flag)"]
    assert migrate(keeper.conn, wanted) == []


def test_a_rename_alone_leaves_policies_and_triggers_in_place(keeper):
    start(keeper, TABLE + "CREATE POLICY p ON t USING (code <> '')")
    assert migrate(keeper.conn, document(
        {"rowPolicies": ["CREATE POLICY p ON t USING (label <> '')"]},
        [FIELDS[0], field("label", "varchar(9)", renamedFrom="code"), FIELDS[2]])) == [
        "ALTER TABLE public.t RENAME COLUMN code TO label"]


def test_grants_that_were_passed_on_or_made_by_default_are_revoked(keeper):
    start(keeper, "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO reader")
    migrate(keeper.conn, document({"grants": [
        {"role": "clerk", "privileges": "SELECT", "grantable": True}]}))
    holders = "SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl)" \
              " WHERE relname = 't' ORDER BY 1"
    assert column(keeper.conn, holders) == ["clerk", "keeper"]
    keeper.conn.execute("SET ROLE clerk; GRANT SELECT ON t TO reader; SET ROLE keeper")
    migrate(keeper.conn, document({"grants": []}))
    assert column(keeper.conn, holders) == ["keeper"]


def test_rows_stay_when_bounds_move_and_go_only_with_consent(keeper):
    conn = keeper.conn
    start(keeper, BY_ID + partition_sql("low", 0, 10) + partition_sql("high", 10, 20) + """
        INSERT INTO t VALUES (1), (15); CREATE INDEX ON t (code);
        CREATE TRIGGER a AFTER UPDATE OF code ON t FOR EACH ROW EXECUTE FUNCTION noop();
        ALTER TABLE high DISABLE TRIGGER a; COMMENT ON INDEX high_code_idx IS 'its own'""")
    with pytest.raises(psycopg.errors.CheckViolation):
        migrate(conn, document(partitioned(partition("low", 0, 16), partition("high", 16, 20))))
    only_low = document(partitioned(partition("low", 0, 12)),
                        [FIELDS[0], field("code", "text"), FIELDS[2]])
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="drop partition.*high"):
        migrate(conn, only_low, "'STRICT'")
    assert conn.execute("SELECT path, rows FROM reconcile.preflight('t', %s, 'STRICT')",
                        [only_low]).fetchall() == [("public.high", 1)]
    assert column(conn, "SELECT id FROM t ORDER BY id") == [1, 15]
    migrate(conn, only_low)
    assert column(conn, "SELECT id FROM t") == [1]


def test_a_table_of_the_partitions_name_is_attached_with_its_rows(keeper):
    start(keeper, BY_ID + f"CREATE TABLE low {COLUMNS}; INSERT INTO low VALUES (1)")
    migrate(keeper.conn, document(partitioned(partition("low", 0, 10))), "'RELAXED'")
    assert column(keeper.conn, "SELECT id FROM t") == [1]


def test_a_contract_notices_a_dropped_policy_and_a_build_restores_it(keeper):
    conn = keeper.conn
    shape = GROUPS["row security"]["on"]
    start(keeper, shape.sql)
    conn.execute("SELECT reconcile.register('t', %s)", [document(shape.keys)])
    conn.execute("DROP POLICY p ON t")
    assert value(conn, "SELECT differences #>> '{0,object}' FROM reconcile.verify()") == "policy"
    conn.execute("SELECT reconcile.build()")
    assert value(conn, "SELECT status FROM reconcile.verify()") == "ok"


@each_case(GROUPS)
def test_a_contract_that_accepts_drift_still_describes_the_whole_table(keeper, case):
    for shape in case.values():
        start(keeper, shape.sql)
        expected = dump(keeper)
        keeper.conn.execute("SELECT reconcile.register('t', %s)",
                            [document({**NOTHING, **shape.keys})])
        keeper.conn.execute("SELECT reconcile.register('t'); DROP TABLE t")
        keeper.conn.execute("SELECT reconcile.build()")
        assert dump(keeper) == expected


def test_a_contract_that_accepts_drift_keeps_its_unmanaged_partitions(keeper):
    start(keeper, BY_ID + partition_sql("early", 0, 1))
    keeper.conn.execute("SELECT reconcile.register('t', %s)",
                        [document(partitioned(unmanaged=["early", "late"]))])
    keeper.conn.execute("SELECT reconcile.register('t'); DROP TABLE early;"
                        + partition_sql("late", 1, 2))
    assert column(keeper.conn, "SELECT action FROM reconcile.build(allow_drop => true)") == [
        "skipped"]


@pytest.mark.parametrize("columns", [{}, {"columns": ["id"]}], ids=["table", "column"])
def test_a_wanted_grant_outlives_the_option_of_its_grantor(keeper, columns):
    start(keeper, TABLE + f"""GRANT SELECT ON t TO clerk WITH GRANT OPTION; SET ROLE clerk;
                              GRANT SELECT {'(id)' if columns else ''} ON t TO reader;
                              SET ROLE keeper""")
    migrate(keeper.conn, document(
        {"grants": [{"role": "reader", "privileges": "SELECT", **columns}]}))
    found = dump(keeper)
    start(keeper, TABLE + f"GRANT SELECT {'(id)' if columns else ''} ON t TO reader")
    assert found == dump(keeper)


@pytest.mark.parametrize("apply", [by_migrate, online])
def test_a_new_replica_identity_frees_the_columns_of_the_old(keeper, apply):
    start(keeper, GROUPS["storage"]["unlogged"].sql)
    apply(keeper, document({"replicaIdentity": "full", "indexes": []}, [field("id"), *FIELDS[1:]]))
    assert keeper.conn.execute("INSERT INTO t DEFAULT VALUES").rowcount == 1


def test_a_policy_expands_the_row_in_the_order_of_the_table(keeper):
    start(keeper, TABLE + "INSERT INTO t VALUES (1, 'c', 'n')")
    migrate(keeper.conn, document(
        {"rowSecurity": "forced",
         "rowPolicies": ["CREATE POLICY p ON t USING ((ROW(t.*)::t).code = 'c')"]},
        [FIELDS[0], FIELDS[2], FIELDS[1]]))
    assert column(keeper.conn, "SELECT id FROM t") == [1]


@pytest.mark.parametrize("changed, condition", [
    pytest.param(field("admin", "boolean"), "t x WHERE admin", id="new"),
    pytest.param(field("admin", "boolean"), "(TABLE t) x WHERE admin", id="new, further in"),
    pytest.param(field("who", "name"), "t x NATURAL JOIN members", id="new, joined by name"),
    pytest.param(field("label", "text", renamedFrom="note"), "t x WHERE label = ''", id="renamed"),
    pytest.param(field("note", "int"), "(TABLE t) x WHERE x.note > '5'", id="retyped")])
def test_a_subquery_on_the_table_itself_cannot_read_a_changing_column(keeper, changed, condition):
    start(keeper, TABLE)
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="subquery on the table itself"):
        migrate(keeper.conn, document({"rowPolicies": [
            f"CREATE POLICY p ON t USING (EXISTS (SELECT FROM {condition}))"]},
            [*FIELDS[:2], changed]))


def test_a_table_leaves_its_parent_and_changes_what_it_had_inherited(keeper):
    start(keeper, "ALTER TABLE base ADD CHECK (id > 0); CREATE TABLE t () INHERITS (base)")
    wanted = document({"inherits": [], "constraints": []}, [field("id", "bigint")])
    migrate(keeper.conn, wanted)
    assert migrate(keeper.conn, wanted) == []


@pytest.mark.parametrize("name, strategy", [("leaf", "ALTER"), ('"public"."leaf"', "ALTER"),
                                            ("rest", "REPLACE")])
def test_an_unmanaged_partition_is_not_dropped_with_another(keeper, name, strategy):
    start(keeper, GROUPS["partitions"]["nested"].sql + "; ALTER TABLE t ADD extra int")
    with pytest.raises(psycopg.errors.DependentObjectsStillExist, match="unmanaged partition"):
        migrate(keeper.conn, document(partitioned(unmanaged=[name])),
                f"'STRICT', '{strategy}', allow_drop => true")


def test_a_new_bound_keeps_the_state_of_triggers_and_an_adopted_index(keeper):
    start(keeper, BY_ID + partition_sql("low", 0, 10) + """
        CREATE TRIGGER a AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION noop();
        ALTER TABLE low DISABLE TRIGGER a; COMMENT ON TRIGGER a ON low IS 'off';
        CREATE INDEX own ON low (code)""")
    wanted = document(partitioned(
        partition("low", 0, 15, indexes=[{"name": "own", "columns": ["code"]}]),
        partition("high", 15, 20, description="new"), indexes=[{"columns": ["code"]}]))
    migrate(keeper.conn, wanted)
    assert migrate(keeper.conn, wanted) == []
    assert keeper.conn.execute("""SELECT tgenabled, obj_description(oid, 'pg_trigger')
                                  FROM pg_trigger WHERE tgrelid = 'low'::regclass"""
                               ).fetchall() == [("D", "off")]


@pytest.mark.parametrize("exists", [False, True])
def test_an_attached_table_gets_the_key_and_its_ids_are_not_given_again(keeper, exists):
    start(keeper, "CREATE TABLE old (id int); INSERT INTO old VALUES (1), (2)")
    keys = partitioned({"name": "old", "bound": "DEFAULT"}, primaryKey=["id"])
    if exists:
        migrate(keeper.conn, document(partitioned(), [field("id", "serial")]))
    migrate(keeper.conn, document(keys, [field("id", "serial")]))
    assert column(keeper.conn, "INSERT INTO t DEFAULT VALUES RETURNING id") == [3]


def test_preflight_counts_the_rows_in_the_way_of_partitions(keeper):
    start(keeper, BY_ID + partition_sql("low", 0, 10) + """
        CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (1), (1), (7), (25)""")
    assert keeper.conn.execute(
        "SELECT path, problem, rows FROM reconcile.preflight('t', %s)",
        [document(partitioned(
            partition("low", 0, 5, indexes=[{"name": "once", "unique": True, "columns": ["id"]}]),
            partition("high", 20, 30)))]).fetchall() == [
        ("public.low", "is outside the bound", 1),
        ("public.high", "is in the default partition", 1), ("once", "is not unique", 2)]


Refusal = namedtuple("Refusal", "keys message")
REFUSALS = {
    "a second statement": Refusal(
        {"rowPolicies": [{"name": "p", "definition": "USING (true); DROP TABLE base"}]},
        r'rowPolicies\[0\].*not exactly one'),
    "another table": Refusal({"rowPolicies": ["CREATE POLICY p ON base USING (true)"]},
                             "defined on base, not on public.t"),
    "two names": Refusal({"rowPolicies": [{"name": "q", "definition": "CREATE POLICY p ON t"}]},
                         "another name"),
    "no name": Refusal({"rowPolicies": ["USING (true)"]}, "has no name"),
    "a name twice": Refusal({"rowPolicies": ["CREATE POLICY p ON t"] * 2}, "stands twice"),
    "a missing function": Refusal(
        {"triggers": [{"name": "a", "definition": "AFTER INSERT EXECUTE FUNCTION nope()"}]},
        'trigger "a".*nope'),
    "a missing role": Refusal({"grants": [{"role": "nobody", "privileges": "SELECT"}]}, "nobody"),
    "a privilege that no column has": Refusal(
        {"grants": [{"role": "clerk", "privileges": "DELETE", "columns": "id"}]}, "DELETE"),
    "an unknown option": Refusal({"options": {"filfactor": 1}}, "filfactor"),
    "an unknown word": Refusal({"rowSecurity": "force"}, "forced"),
    "partitions without a key": Refusal({"partitions": [partition("low", 0, 1)]}, "partitionBy"),
    "a bound of another kind": Refusal(
        partitioned({"name": "low", "bound": "FOR VALUES IN (1)"}), "low.*does not fit"),
    "a bound that moves": Refusal(
        partitioned(partition("low", 0, "extract(day FROM now())")), "not immutable"),
    "a bound that depends on the zone": Refusal(
        partitioned(partition("low", "'2026-01-01'", "MAXVALUE"),
                    partitionBy="RANGE (to_timestamp(id::float8))"), "depends on the time zone"),
    "a bound that depends on the clock": Refusal(
        partitioned(partition("low", "'today'", "MAXVALUE"),
                    partitionBy="RANGE (make_date(id, 1, 1))"), "or the clock"),
    "everyone may pass it on": Refusal(
        {"grants": [{"role": "public", "privileges": "SELECT", "grantable": True}]}, "grantable"),
    "storage on a partitioned table": Refusal(partitioned(unlogged=True), "to its partitions")}


def test_bad_input_is_refused_by_its_name(keeper):
    def check(case):
        with pytest.raises(psycopg.Error, match="(?s)" + case.message):
            migrate(keeper.conn, document(case.keys))

    for_each(REFUSALS, check)
