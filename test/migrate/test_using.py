"""Tests when `using`, `from` and `compute` run, and when they are passed over."""

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.documents import field
from harness.queries import column, messages

CENTS = "amount * 100"


def by_migrate(db, *fields, table="t"):
    db.conn.execute("SELECT reconcile.migrate(%s, %s, 'STRICT', allow_drop => true)",
                    [table, Jsonb(fields)])


def by_script(db, *fields, table="t"):
    script, = db.conn.execute("SELECT reconcile.plan_sql(%s, %s, 'STRICT')",
                              [table, Jsonb(fields)]).fetchone()
    db.psql(f"SET search_path = '';\n{script}")


def by_copy(db, *fields):
    db.conn.execute("CALL reconcile.migrate_online('t', %s, 'STRICT', allow_drop => true)",
                    [Jsonb(fields)])


routes = pytest.mark.parametrize("apply", [by_migrate, by_script])


def read(conn, *fields, source="t"):
    return column(conn, "SELECT reconcile.conform_to_jsonb(%s, %s)", source, Jsonb(fields))


@pytest.fixture
def prices(db):
    """A database whose table t holds the amount 7, which no migration has touched."""
    db.conn.execute("CREATE TABLE t (amount numeric); INSERT INTO t VALUES (7)")
    return db


@pytest.fixture
def cents(prices):
    """The same after a migration has turned the amount into the integer 700."""
    by_migrate(prices, field("amount", "int", using=CENTS))
    return prices


@pytest.mark.parametrize("first", [by_migrate, by_script])
@pytest.mark.parametrize("later", [by_migrate, by_script])
def test_an_applied_using_is_passed_over_by_every_later_type_change(prices, first, later):
    first(prices, field("amount", "int", using=CENTS))
    for type in ("bigint", "numeric", "int"):
        with messages(prices.conn, "NOTICE") as notices:
            later(prices, field("amount", type, using=CENTS))
        assert column(prices.conn, "TABLE t") == [700]
        assert any("using" in text and "amount" in text for text in notices), notices


def test_expressions_are_compared_as_parsed(cents):
    by_migrate(cents, field("amount", "bigint", using='(  AMOUNT*100 /* to cents */ )'))
    by_migrate(cents, field("amount", "numeric", using='("amount") * (100)'))
    assert column(cents.conn, "TABLE t") == [700]


@routes
def test_another_using_runs_and_only_the_last_is_remembered(cents, apply):
    apply(cents, field("amount", "bigint", using="amount + 1"))
    assert column(cents.conn, "TABLE t") == [701]
    apply(cents, field("amount", "numeric", using=CENTS))
    assert column(cents.conn, "TABLE t") == [70100]


def test_a_release_without_the_using_does_not_forget_it(cents):
    by_migrate(cents, field("amount", "bigint"))
    by_migrate(cents, field("amount", "numeric", using=CENTS))
    assert column(cents.conn, "TABLE t") == [700]


@routes
def test_a_using_that_never_ran_is_not_remembered(prices, apply):
    apply(prices, field("amount", "numeric", using=CENTS), field("note", "text"))
    assert column(prices.conn, "SELECT amount FROM t") == [7]
    apply(prices, field("amount", "int", using=CENTS))
    assert column(prices.conn, "TABLE t") == [700]


def test_planning_and_a_rolled_back_migration_remember_nothing(prices):
    wanted = field("amount", "int", using=CENTS)
    for function in ("plan", "plan_sql", "preflight"):
        prices.conn.execute(f"SELECT reconcile.{function}('t', %s, 'STRICT')", [Jsonb([wanted])])
    with prices.conn.transaction(force_rollback=True):
        by_migrate(prices, wanted)
    by_migrate(prices, wanted)
    assert column(prices.conn, "TABLE t") == [700]


@routes
def test_a_table_that_was_created_with_a_using_has_applied_it(db, apply):
    apply(db, field("amount", "int", using=CENTS))
    db.conn.execute("INSERT INTO t VALUES (700)")
    apply(db, field("amount", "bigint", using=CENTS))
    assert column(db.conn, "TABLE t") == [700]


@pytest.mark.parametrize("key", [pytest.param({"using": "body ->> 'n'"}, id="using"),
                                 pytest.param({"from": ["body", "n"]}, id="from")])
def test_an_added_column_keeps_later_edits_when_it_is_widened(db, key):
    db.conn.execute("""CREATE TABLE t AS SELECT '{"n": 1}'::jsonb AS body""")
    by_migrate(db, field("body", "jsonb"), field("n", "int", **key))
    db.conn.execute("UPDATE t SET n = n + 10")
    by_migrate(db, field("body", "jsonb"), field("n", "bigint", **key))
    assert column(db.conn, "SELECT n FROM t") == [11]


@routes
def test_a_using_runs_with_a_rename_but_not_with_the_next(prices, apply):
    apply(prices, field("cents", "numeric", renamedFrom="amount", using=CENTS))
    assert column(prices.conn, "SELECT cents FROM t") == [700]
    apply(prices, field("cents", "bigint", renamedFrom="amount", using=CENTS))
    apply(prices, field("price", "bigint", renamedFrom=["amount", "cents"], using=CENTS))
    assert column(prices.conn, "SELECT price FROM t") == [700]


def test_a_rename_passes_over_the_using_of_an_earlier_type_change(cents):
    by_migrate(cents, field("cents", "int", renamedFrom="amount", using=CENTS))
    assert column(cents.conn, "SELECT cents FROM t") == [700]


def test_the_memory_follows_renames_made_by_hand(cents):
    cents.conn.execute("""ALTER TABLE t RENAME amount TO cents; ALTER TABLE t RENAME TO u;
                          CREATE SCHEMA app; ALTER TABLE u SET SCHEMA app""")
    by_migrate(cents, field("cents", "bigint", using=CENTS), table="app.u")
    assert column(cents.conn, "TABLE app.u") == [700]


@pytest.mark.parametrize("start_anew", [
    pytest.param("DROP TABLE t; CREATE TABLE t AS SELECT 7::numeric AS amount", id="table dropped"),
    pytest.param("ALTER TABLE t RENAME TO old; CREATE TABLE t AS SELECT 7::numeric AS amount",
                 id="table swapped"),
    pytest.param("ALTER TABLE t DROP amount; ALTER TABLE t ADD amount numeric DEFAULT 7",
                 id="column dropped")])
def test_a_new_column_of_the_same_name_has_no_memory(cents, start_anew):
    cents.conn.execute(start_anew)
    by_migrate(cents, field("amount", "int", using=CENTS))
    assert column(cents.conn, "TABLE t") == [700]


PARTITIONED = """CREATE TABLE t (id int, amount numeric) PARTITION BY LIST (id);
                 CREATE TABLE child PARTITION OF t DEFAULT"""
INHERITED = "CREATE TABLE t (id int, amount numeric); CREATE TABLE child () INHERITS (t)"


@pytest.mark.parametrize("tables", [PARTITIONED, INHERITED], ids=["partition", "inheritance"])
def test_a_child_has_been_through_the_using_of_its_parent(db, tables):
    db.conn.execute(f"{tables}; INSERT INTO child VALUES (1, 7)")
    by_migrate(db, field("id", "int"), field("amount", "int", using=CENTS))
    assert read(db.conn, field("amount", "bigint", using=CENTS), source="child") == [
        {"amount": 700}]


def test_rows_that_a_build_has_computed_are_not_computed_again(prices):
    """The target had the requested type from the start, so only the write has run the using."""
    prices.conn.execute("CREATE TABLE u (amount int)")
    for type in ("int", "bigint"):
        prices.conn.execute("SELECT reconcile.register('u', %s, source => 't', mode => 'APPEND')",
                            [Jsonb([field("amount", type, using=CENTS)])])
        prices.conn.execute("SELECT reconcile.build()")
    assert column(prices.conn, "TABLE u") == [700, 700]


def test_a_restored_table_remembers_although_its_columns_are_renumbered(db, new_database):
    db.conn.execute("""CREATE TABLE t (gone int, amount numeric, fee numeric);
                       INSERT INTO t VALUES (0, 7, 2); ALTER TABLE t DROP gone""")
    by_migrate(db, field("amount", "int", using=CENTS), field("fee", "numeric"))
    restored = new_database(extension=False)
    restored.psql(db.pg_dump())
    by_migrate(restored, field("amount", "bigint", using=CENTS), field("fee", "int", using=CENTS))
    assert restored.conn.execute("TABLE t").fetchall() == [(700, 70000)]


def test_an_ordinary_owner_has_a_memory_too(db):
    owner = db.create_role("owner")
    owner.execute("CREATE TABLE t AS SELECT 7::numeric AS amount")
    owner.execute("SELECT reconcile.migrate('t', %s, 'STRICT')",
                  [Jsonb([field("amount", "int", using=CENTS)])])
    script, = owner.execute("SELECT reconcile.plan_sql('t', %s, 'STRICT')",
                            [Jsonb([field("amount", "bigint", using="amount + 1")])]).fetchone()
    db.psql(script, user="owner")
    by_migrate(db, field("amount", "numeric", using="amount + 1"))
    assert column(owner, "TABLE t") == [701]


def test_the_memory_does_not_show_in_the_schema(cents):
    cents.conn.execute("CREATE TABLE twin (amount int)")
    assert column(cents.conn, "SELECT reconcile.schema_of('t') = reconcile.schema_of('twin')") == [
        True]
    assert column(cents.conn, "SELECT sql FROM reconcile.plan('t', %s, 'STRICT')",
                  Jsonb([field("amount", "int", using=CENTS)])) == []


@routes
def test_not_null_fills_only_the_nulls(db, apply):
    db.conn.execute("CREATE TABLE t (id int, rank int); INSERT INTO t VALUES (1, 50), (2, NULL)")
    apply(db, field("id", "int"), field("rank", "int", nullable=False, using="-id"))
    assert column(db.conn, "SELECT rank FROM t ORDER BY id") == [50, -2]
    apply(db, field("id", "int"), field("rank", "bigint", nullable=False, using="-id"))
    assert column(db.conn, "SELECT rank FROM t ORDER BY id") == [50, -2]


def test_preflight_judges_the_values_that_the_migration_would_store(cents):
    """The value 700 fits a smallint, and 70,000 does not."""
    def problems(using):
        return column(cents.conn, "SELECT path FROM reconcile.preflight('t', %s, 'STRICT')",
                      Jsonb([field("amount", "smallint", using=using)]))

    assert problems(CENTS) == []
    assert problems("amount * 101") == ["amount"]


def test_a_read_runs_a_using_with_a_rename(prices):
    assert read(prices.conn, field("cents", "numeric", renamedFrom="amount", using=CENTS)) == [
        {"cents": 700}]


def test_a_read_passes_over_what_a_migration_has_applied(cents):
    assert read(cents.conn, field("amount", "bigint", using=CENTS)) == [{"amount": 700}]
    assert read(cents.conn, field("amount", "bigint", using="amount + 1")) == [{"amount": 701}]


def test_a_view_shows_the_same_before_and_after_its_source_is_migrated(prices):
    prices.conn.execute("SELECT reconcile.create_view('v', 't', %s)",
                        [Jsonb([field("amount", "bigint", using=CENTS)])])
    assert column(prices.conn, "TABLE v") == [700]
    by_migrate(prices, field("amount", "int", using=CENTS))
    assert column(prices.conn, "TABLE v") == [700]


def test_passing_over_a_using_warns_once_where_the_document_is_given(conn):
    conn.execute("CREATE TABLE s AS SELECT 'x'::text AS code FROM generate_series(1, 3)")
    document = """'[{"name": "code", "type": "text", "using": "upper(code)"}]'"""
    calls = {
        "conform": f"SELECT * FROM reconcile.conform('s', {document}) AS r(code text)",
        "conform_as": f"SELECT * FROM reconcile.conform_as(NULL::s, 's', {document})",
        "conform_to_jsonb": f"SELECT reconcile.conform_to_jsonb('s', {document})",
        "write to a new table": f"SELECT reconcile.write('t', 's', 'APPEND', "
                                f"requested => {document})",
        "write": f"SELECT reconcile.write('t', 's', 'APPEND', requested => {document})",
        "late-binding view": f"SELECT reconcile.create_view('late', 's', {document})",
        "plain view": f"SELECT reconcile.create_view('plain', 's', {document}, "
                      "late_binding => false)"}
    named_compute = {}
    for name, call in calls.items():
        with messages(conn, "WARNING") as warnings:
            conn.execute(call)
        named_compute[name] = ["compute" in text for text in warnings]
    assert named_compute == {name: [True] for name in calls}

    with messages(conn, "WARNING") as warnings:
        assert column(conn, "TABLE late UNION TABLE plain UNION TABLE t") == ["x"]
        assert read(conn, field("code", "int", using="length(code)"), source="s")[0] == {"code": 1}
    assert warnings == []


def test_compute_always_runs_in_reads_and_writes(cents):
    conn = cents.conn
    wanted = field("amount", "int", compute=CENTS)
    document = Jsonb([wanted])
    with messages(conn, "WARNING") as warnings:
        assert read(conn, wanted) == [{"amount": 70000}]
        conn.execute("SELECT reconcile.create_view('late', 't', %s)", [document])
        conn.execute("SELECT reconcile.create_view('plain', 't', %s, late_binding => false)",
                     [document])
        conn.execute("SELECT reconcile.write('u', 't', 'APPEND', requested => %s)", [document])
        assert column(conn, "TABLE late UNION ALL TABLE plain UNION ALL TABLE u") == [70000] * 3
    assert warnings == []


def test_a_migration_refuses_to_run_compute(prices):
    for fields in ([field("amount", "int", compute=CENTS)],
                   [field("amount", "numeric"), field("cents", "int", compute=CENTS)]):
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="compute"):
            by_migrate(prices, *fields)
    by_migrate(prices, field("amount", "numeric", compute=CENTS), field("note", "text"))
    assert prices.conn.execute("TABLE t").fetchall() == [(7, None)]


def test_a_build_leaves_compute_to_the_write(prices):
    def build(*fields):
        prices.conn.execute("SELECT reconcile.register('u', %s, source => 't')", [Jsonb(fields)])
        prices.conn.execute("SELECT reconcile.build()")
        return prices.conn.execute("TABLE u").fetchall()

    assert build(field("amount", "int", compute=CENTS)) == [(700,)]
    assert build(field("amount", "bigint", compute=CENTS),
                 field("half", "int", compute="amount * 50")) == [(700, 350)]


def test_from_wins_over_a_column_of_the_same_name(conn):
    conn.execute("""CREATE TABLE t AS SELECT 1 AS id, '{"id": 2}'::jsonb AS body""")
    wanted = field("id", "int", **{"from": ["body", "id"]})
    conn.execute("SELECT reconcile.create_view('v', 't', %s)", [Jsonb([wanted])])
    conn.execute("SELECT reconcile.write('u', 't', 'APPEND', requested => %s)", [Jsonb([wanted])])
    assert read(conn, wanted) == [{"id": 2}]
    assert column(conn, "TABLE v UNION ALL TABLE u") == [2, 2]
    conn.execute("ALTER TABLE t DROP body")
    assert column(conn, "TABLE v") == [1]


def test_from_does_not_unwrap_its_own_column_twice(conn):
    conn.execute("""CREATE TABLE t AS SELECT '{"body": {"body": 1}}'::jsonb AS body""")
    assert read(conn, field("body", "jsonb", **{"from": ["body", "body"]})) == [
        {"body": {"body": {"body": 1}}}]


def test_accepting_drift_keeps_how_a_target_is_built(conn):
    conn.execute("""CREATE TABLE s (raw text, day text, body jsonb, qty text);
                    INSERT INTO s VALUES ('a', '02.01.2026', '{"n": 5}', 'none')""")
    document = [field("code", "text", compute="upper(raw)"),
                field("size", "int", using="length(raw)"),
                field("day", "date", format="DD.MM.YYYY"),
                field("n", "int", **{"from": ["body", "n"]}),
                field("count", "int", renamedFrom="qty", nullIf="none"),
                field("region", "text")]
    conn.execute("""SELECT reconcile.register('t', %s, source => 's', mode => 'APPEND',
                                              partition => '{"region": "eu"}')""",
                 [Jsonb(document)])
    conn.execute("SELECT reconcile.build()")
    how = "SELECT source, mode, partition FROM reconcile.contracts"
    before = conn.execute(how).fetchall()

    conn.execute("""ALTER TABLE t ADD note text; SELECT reconcile.register('t');
                    UPDATE s SET raw = 'bc', qty = '3'; INSERT INTO s (qty) VALUES ('none');
                    SELECT reconcile.build()""")
    assert conn.execute(how).fetchall() == before
    assert column(conn, "SELECT t::text FROM t ORDER BY code") == [
        "(A,1,2026-01-02,5,,eu,)", "(BC,2,2026-01-02,5,3,eu,)", "(,,,,,eu,)"]


@pytest.mark.parametrize("source", ["t", "plain", "nested"])
def test_a_plain_view_passes_on_the_memory_of_its_table(cents, source):
    cents.conn.execute("CREATE VIEW plain AS TABLE t; CREATE VIEW nested AS TABLE plain")
    assert read(cents.conn, field("amount", "bigint", using=CENTS), source=source) == [
        {"amount": 700}]


def test_a_query_passes_on_the_memory_of_its_table(cents):
    cents.conn.execute("SELECT reconcile.write_query('u', 'SELECT amount FROM t WHERE true',"
                       " 'APPEND', requested => %s)",
                       [Jsonb([field("amount", "bigint", using=CENTS)])])
    assert column(cents.conn, "TABLE u") == [700]


def test_rows_that_a_write_has_computed_are_not_computed_again(prices):
    prices.conn.execute("CREATE TABLE u (amount int)")
    prices.conn.execute("SELECT reconcile.write('u', 't', 'APPEND', requested => %s)",
                        [Jsonb([field("amount", "int", using=CENTS)])])
    by_migrate(prices, field("amount", "bigint", using=CENTS), table="u")
    assert column(prices.conn, "TABLE u") == [700]


def test_a_using_that_may_be_the_applied_one_under_a_new_name_is_refused(cents):
    by_migrate(cents, field("cents", "int", renamedFrom="amount"))
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="mark_applied"):
        by_migrate(cents, field("cents", "bigint", using="cents * 100"))
    cents.conn.execute("CALL reconcile.mark_applied('t', 'cents', NULL)")
    by_migrate(cents, field("cents", "bigint", using="cents * 100"))
    assert column(cents.conn, "TABLE t") == [70000]


def test_a_script_that_is_run_again_changes_nothing(prices):
    script, = column(prices.conn, "SELECT reconcile.plan_sql('t', %s, 'STRICT')",
                     Jsonb([field("amount", "int", using=CENTS)]))
    prices.psql(script)
    assert "has run before" in prices.psql(script, check=False).stderr
    assert column(prices.conn, "TABLE t") == [700]


def test_a_widening_that_applies_null_if_is_destructive(conn):
    conn.execute("CREATE TABLE t (n int)")
    assert [column(conn, "SELECT destructive FROM reconcile.plan('t', %s, 'STRICT')",
                   Jsonb([field("n", "bigint", **keys)]))
            for keys in ({}, {"nullIf": ["-1"]})] == [[False], [True]]


@pytest.mark.parametrize("first, later", [
    pytest.param({"from": ["body", "n"]}, {"from": ["BODY", "n"]}, id="from"),
    pytest.param({"using": "body ->> 'n'"}, {"using": "\"Body\" ->> 'n'"}, id="using")])
def test_the_case_of_a_column_name_does_not_make_another_expression(db, first, later):
    db.conn.execute("""CREATE TABLE t AS SELECT '{"n": 1}'::jsonb AS body""")
    by_migrate(db, field("body", "jsonb"), field("n", "int", **first))
    db.conn.execute("UPDATE t SET n = 42")
    by_migrate(db, field("body", "jsonb"), field("n", "bigint", **later))
    assert column(db.conn, "SELECT n FROM t") == [42]


def test_the_case_of_a_json_key_makes_another_path(db):
    db.conn.execute("""CREATE TABLE t AS SELECT '{"n": 1, "N": 2}'::jsonb AS body""")
    by_migrate(db, field("body", "jsonb"), field("n", "int", **{"from": ["body", "n"]}))
    by_migrate(db, field("body", "jsonb"), field("n", "bigint", **{"from": ["body", "N"]}))
    assert column(db.conn, "SELECT n FROM t") == [2]


def test_reading_the_whole_row_is_refused_while_a_column_changes_its_type(prices):
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="whole row.*amount"):
        by_migrate(prices, field("amount", "int"), field("old", "jsonb", using="to_jsonb(t)"))


@pytest.mark.parametrize("apply", [by_migrate, by_script, by_copy])
def test_an_epoch_format_needs_no_using(db, apply):
    db.conn.execute("CREATE TABLE t (at bigint); INSERT INTO t VALUES (1700000000)")
    apply(db, field("at", "timestamp", format="epoch_seconds"))
    assert column(db.conn, "SELECT at::text FROM t") == ["2023-11-14 22:13:20"]


@pytest.mark.parametrize("apply", [by_migrate, by_script, by_copy])
def test_the_whole_row_is_read_before_other_columns_are_added(prices, apply):
    apply(prices, field("old", "jsonb", using="to_jsonb(t)"), field("note", "text"),
          field("id", "serial"), field("twice", "int", generated="(old ->> 'amount')::int * 2"))
    assert column(prices.conn, "SELECT to_jsonb(t) FROM t") == [
        {"old": {"amount": 7, "old": None}, "note": None, "id": 1, "twice": 14}]


@pytest.mark.parametrize("added, rewrites", [("int", False), ("serial", True)])
def test_the_columns_added_after_the_whole_row_have_their_own_cost(prices, added, rewrites):
    fields = [field("old", "jsonb", using="to_jsonb(t)"), field("n", added)]
    assert column(prices.conn, "SELECT rewrite FROM reconcile.plan('t', %s)", Jsonb(fields)) == [
        False, True, rewrites]
