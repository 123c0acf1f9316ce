"""Tests a contract's checks of its rows, and blueprints as contracts."""

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.cases import for_each
from harness.documents import field
from harness.queries import column, messages, value

FIELDS = [field("id"), field("total")]
CHECKS = [{"name": "positive", "eachRow": "total >= 0"},
          {"name": "known", "eachRow": "EXISTS (SELECT FROM known WHERE known.id = orders.id)"},
          {"name": "enough", "overall": "sum(total) > 5"}]


@pytest.fixture
def conn(conn):
    conn.execute("""CREATE TABLE orders (id int, total int); INSERT INTO orders VALUES (1, 10);
                    CREATE TABLE known AS SELECT generate_series(1, 5) AS id""")
    return conn


def register(conn, checks):
    conn.execute("SELECT reconcile.register('orders', %s)",
                 [Jsonb({"fields": FIELDS, "checks": checks})])


def status(conn, name="orders"):
    return value(conn, "SELECT status FROM reconcile.verify(%s::text)", name)


def differences(conn, name, *keys):
    found = value(conn, "SELECT differences FROM reconcile.verify(%s::text)", name)
    return [tuple(difference[key] for key in keys) for difference in found]


def test_broken_checks_give_their_count_and_an_example_in_one_scan(conn):
    register(conn, CHECKS)
    conn.execute("INSERT INTO orders VALUES (2, NULL)")
    assert status(conn) == "ok"
    conn.execute("INSERT INTO orders VALUES (3, -4), (9, -5)")
    scans = "SELECT pg_stat_get_xact_numscans('orders'::regclass)"
    with conn.transaction():
        before = value(conn, scans)
        assert differences(conn, "orders", "path", "actual") == [
            ("positive", {"rows": 2, "example": '{"id": 3, "total": -4}'}),
            ("known", {"rows": 1, "example": '{"id": 9, "total": -5}'}), ("enough", False)]
        assert value(conn, scans) == before + 1
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState,
                       match="failed: check positive: broken by 2 rows, such as"):
        conn.execute("CALL reconcile.monitor()")
    conn.execute("INSERT INTO orders VALUES (4, -1)")
    conn.execute("CALL reconcile.monitor(fail => false)")
    assert column(conn, "SELECT status FROM reconcile.history") == ["failed"]


def test_an_overall_check_fails_on_no_rows_and_drift_comes_first(conn):
    register(conn, CHECKS)
    conn.execute("TRUNCATE orders")
    assert differences(conn, "orders", "path") == [("enough",)]
    conn.execute("ALTER TABLE orders DROP total")
    assert status(conn) == "drifted"


def test_accepting_drift_keeps_the_checks(conn):
    register(conn, CHECKS)
    conn.execute("ALTER TABLE orders ADD note text; SELECT reconcile.register('orders')")
    assert value(conn, "SELECT reconcile.requested_schema('orders') -> 'checks'") == CHECKS
    conn.execute("ALTER TABLE orders DROP total")
    with pytest.raises(psycopg.errors.UndefinedColumn, match='invalid check "positive"'):
        conn.execute("SELECT reconcile.register('orders')")


def test_a_bad_check_is_refused_when_it_is_registered(conn):
    def check(case):
        keys, words = case
        with pytest.raises(psycopg.Error, match=words):
            register(conn, [{"name": "c", **each} for each in keys])

    for_each({str(case[0]): case for case in [
        ([{}], "either"), ([{"eachRow": "true", "overall": "true"}], "either"),
        ([{"eachRow": "true"}] * 2, "two checks"), ([{"eachrow": "true"}], "eachRow"),
        ([{"eachRow": "true) OR (true"}], "syntax error"), ([{"eachRow": "$1"}], "no parameter"),
        ([{"eachRow": "true; DROP TABLE known"}], 'invalid check "c"'),
        ([{"eachRow": "total"}], "must be type boolean"),
        ([{"eachRow": "count(*) > 0"}], 'Aggregates belong in "overall"'),
        ([{"overall": "total > 0"}], 'invalid check "c"')]}, check)


def test_no_row_policy_hides_a_row_from_a_check(db, conn):
    owner = db.create_role("keeper")
    conn.execute("""ALTER TABLE orders OWNER TO keeper, ENABLE ROW LEVEL SECURITY,
                        FORCE ROW LEVEL SECURITY; INSERT INTO orders VALUES (2, -1)""")
    register(owner, CHECKS[:1])
    assert status(owner) == "failed"


def test_a_dropped_row_policy_is_drift(conn):
    conn.execute("""ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
                    CREATE POLICY own ON orders USING (id = 1);
                    SELECT reconcile.register('orders'); DROP POLICY own ON orders""")
    assert differences(conn, "orders", "path", "change") == [("own", "missing")]


def test_a_blueprint_is_one_contract_from_register_to_unregister(db, conn):
    conn.execute("""CREATE SCHEMA other; CREATE VIEW big AS SELECT * FROM orders WHERE total > 5;
                    CREATE FUNCTION one() RETURNS int RETURN 1""")
    for _ in range(2):
        assert value(conn, "SELECT reconcile.register_all('my app', schemas => '{public}')") == 1
    assert conn.execute("TABLE reconcile.contracts").fetchone()[:2] == ("my app", 1)
    conn.execute("CREATE TABLE other.t ()")
    assert status(conn, "my app") == "ok"
    conn.execute("DROP FUNCTION one; CREATE TABLE extra (); ALTER TABLE known ADD n int")
    assert differences(conn, "my app", "target", "change") == [
        ("public.one()", "missing"), ("public.extra", "extra"), ("public.known", "extra")]
    conn.execute("CALL reconcile.monitor('{other}')")
    with pytest.raises(psycopg.Error, match="my app: drifted: .*public.known: column n: extra"):
        conn.execute("CALL reconcile.monitor('{public}')")
    for view in "status", "history":
        assert column(conn, f"SELECT relation FROM reconcile.{view}") == ["my app"]
    with pytest.raises(psycopg.Error, match="allow_drop"):
        conn.execute("SELECT reconcile.build()")
    assert column(conn, "SELECT action FROM reconcile.build(allow_drop => true)") == ["migrated"]
    assert (status(conn, "my app"), value(conn, "SELECT one()")) == ("ok", 1)
    conn.execute("SELECT reconcile.unregister('my app')")
    assert column(conn, "SELECT relation FROM reconcile.builds") == []


def test_accepting_drift_keeps_what_a_blueprint_asked(conn):
    conn.execute("CREATE SCHEMA other")
    conn.execute("SELECT reconcile.register_all('app', %s)", [Jsonb({
        "schemas": ["public"], "unmanaged": ["kn*"],
        "tables": [{"name": "orders", "fields": FIELDS, "checks": CHECKS}]})])
    conn.execute("ALTER TABLE orders ADD note text")
    assert status(conn, "app") == "tolerated"
    assert value(conn, "SELECT reconcile.register_all('app')") == 2
    conn.execute("CREATE TABLE other.t (); ALTER TABLE known ADD n int")
    assert status(conn, "app") == "ok"
    conn.execute("INSERT INTO orders VALUES (2, -1)")
    assert differences(conn, "app", "target", "path") == [("public.orders", "positive")]
    conn.execute("ALTER TABLE orders RENAME TO purchases")
    with messages(conn, "WARNING") as warnings:
        conn.execute("SELECT reconcile.register_all('app')")
    assert "loses the checks of public.orders" in warnings[0]


def test_bad_arguments_of_register_all(db, conn):
    other = db.create_role("other")
    conn.execute("SELECT reconcile.register_all('app')")

    def check(case):
        arguments, words = case
        with pytest.raises(psycopg.Error, match=words):
            other.execute(f"SELECT reconcile.register_all({arguments})")

    table = """'a', '{"tables": [{"name": "orders", "fields": [], %s}]}'"""
    for_each({case[0]: case for case in [
        ("'app'", "another role"), ("'a.b'", "cannot be the name"), ("''", "cannot be the name"),
        ("NULL", "name"), ("'a', '{}', '{public}'", "not both"), ("'a', NULL, '{}'", "is empty"),
        ("'a', NULL, '{nowhere}'", "does not exist"), ("'a', '[]'", "expected an object"),
        (table % '"enforce": true', "top of the blueprint"),
        (table % '"checks": [{"name": "c", "eachRow": "nothing"}]', 'invalid check "c"')]}, check)
    assert column(other, "SELECT relation FROM reconcile.verify()") == []


def test_a_volatile_check_may_find_no_example(conn):
    conn.execute("CREATE SEQUENCE turns")
    register(conn, [{"name": "odd", "eachRow": "nextval('turns') % 2 = 0"}])
    assert status(conn) == "failed"


def test_another_roles_blueprint_does_not_hide_a_table(db, conn):
    other = db.create_role("other")
    conn.execute("SELECT reconcile.register('orders'); ALTER TABLE orders ADD n int")
    for name in "orders", "known", "my app":
        other.execute("SELECT reconcile.register_all(%s, '{}')", [name])
    assert [status(conn), status(conn, "known"), status(conn, "my app"), status(other)] == [
        "drifted", "ok", "ok", "ok"]


def test_a_merge_does_not_rename_a_column_from_under_a_check(conn):
    with pytest.raises(psycopg.Error, match="total >= 0"):
        conn.execute("SELECT reconcile.merge_schemas(%s, %s)", [
            Jsonb({"fields": FIELDS, "checks": CHECKS}), Jsonb([field("n", renamedFrom="total")])])


def test_a_blueprints_check_finds_what_diff_all_finds(conn):
    pair = {"kind": "struct", "name": "pair", "fields": [field("a")]}
    blueprint = {"schemas": ["public"], "complete": True, "unmanaged": ["known", "orders"],
                 "policies": {"migrationPolicy": "STRICT"},
                 "types": [{"name": "state", "labels": ["new"]}],
                 "tables": [{"name": "t", "fields": [field("p", pair), field("id", "serial")]},
                            {"name": "u", "fields": [field("s", "state"), field("id", "serial")]},
                            {"name": "v", "fields": [field("n")], "partitionBy": "LIST (n)",
                             "partitions": [{"name": "rest", "bound": "DEFAULT"}]}]}
    conn.execute("SELECT reconcile.register_all('app', %s)", [Jsonb(blueprint)])
    conn.execute("SELECT reconcile.build()")
    assert status(conn, "app") == "ok"
    conn.execute("DROP TYPE state CASCADE; ALTER TYPE pair ADD ATTRIBUTE b int; DROP TABLE rest")
    expected = conn.execute("SELECT target, path, change FROM reconcile.diff_all(%s)",
                            [Jsonb(blueprint)]).fetchall()
    assert len(expected) >= 4 and differences(conn, "app", "target", "path", "change") == expected
