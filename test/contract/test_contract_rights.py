"""Tests who may see and change a contract, and whose rights it runs with."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege, UndefinedObject

from harness.cases import each_case
from harness.queries import column

DOC = """'[{"name": "id", "type": "integer"}]'"""
VIEWS = ["contracts", "status", "history"]


@pytest.fixture
def alice(db):
    """A role with a built and monitored target."""
    alice = db.create_role("alice")
    alice.execute("CREATE TABLE feed AS SELECT 1 AS id;"
                  f"SELECT reconcile.register('hers', {DOC}, 'feed'); SELECT reconcile.build()")
    alice.execute("CALL reconcile.monitor()")
    return alice


@pytest.fixture
def bob(db):
    return db.create_role("bob")


def test_each_role_sees_only_its_own(db, conn, alice, bob):
    bob.execute("CREATE TABLE his (); SELECT reconcile.register('his')")
    bob.execute("CALL reconcile.monitor()")
    member = db.create_role("carol", "IN ROLE alice")
    for source in [*VIEWS, "verify()", "build()"]:
        query = f"SELECT relation FROM reconcile.{source} ORDER BY 1"
        assert column(alice, query) == column(member, query) == ["public.hers"]
        assert column(bob, query) == ["public.his"]
        assert column(conn, query) == ["public.hers", "public.his"]
    assert set(column(bob, "SELECT entry ->> 'owner' FROM reconcile.dump_contracts()")) == {"bob"}


@pytest.mark.parametrize("view", VIEWS)
def test_a_cheap_filter_sees_no_other_rows(alice, bob, view):
    bob.execute("CREATE FUNCTION peek(text) RETURNS boolean COST 0.0001 LANGUAGE plpgsql"
                " AS $$ BEGIN RAISE 'saw %', $1; END $$")
    query = f"SELECT relation FROM reconcile.{view} WHERE peek(relation)"
    assert column(bob, query) == []
    with pytest.raises(psycopg.Error, match="saw public.hers"):
        alice.execute(query)


def test_nobody_changes_another_roles_contract(alice, bob):
    for exists in (True, False):
        for call in ["unregister('public.hers')", "requested_schema('public.hers')",
                     "requested_schema('public.hers', 1)", "verify('hers')", "build('{hers}')"]:
            with pytest.raises(UndefinedObject):
                bob.execute(f"SELECT reconcile.{call}")
        with pytest.raises(InsufficientPrivilege):
            bob.execute(f"SELECT reconcile.register('hers', {DOC})")
        if exists:
            alice.execute("DROP TABLE hers")
    assert column(alice, "SELECT version FROM reconcile.contracts") == [1]


def test_a_missing_table_needs_create_on_its_schema(conn, bob):
    conn.execute("CREATE SCHEMA closed; GRANT USAGE ON SCHEMA closed TO bob")
    with pytest.raises(InsufficientPrivilege):
        bob.execute(f"SELECT reconcile.register('closed.t', {DOC})")


def test_the_registry_is_closed_whatever_the_default_privileges(new_database, bob):
    conn = new_database(extension=False).conn
    conn.execute("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, bob;"
                 "CREATE EXTENSION reconcile")
    granted = ("SELECT relname FROM pg_class WHERE relnamespace = 'reconcile'::regnamespace"
               " AND relkind IN ('r', 'v') AND has_table_privilege('bob', oid, '{}') ORDER BY 1")
    assert column(conn, granted.format("INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER")) == []
    readable = sorted([*VIEWS, "contract_dump", "deployments", "online_migrations",
                       "changes", "builds"])
    assert column(conn, granted.format("SELECT")) == readable


def test_the_callers_search_path_does_not_reach_the_registry(alice):
    alice.execute("""
        CREATE FUNCTION trap(name, name) RETURNS boolean LANGUAGE plpgsql
            AS $$ BEGIN RAISE 'called as %', current_user; END $$;
        CREATE OPERATOR = (FUNCTION = trap, LEFTARG = name, RIGHTARG = name);
        CREATE DOMAIN pg_temp.jsonb AS pg_catalog.jsonb CHECK (false);
        SET search_path = pg_temp, public, pg_catalog""")
    assert column(alice, "SELECT reconcile.register('public.feed')") == [1]
    alice.execute("CALL reconcile.monitor()")
    assert column(alice, "SELECT count(*) FROM reconcile.dump_contracts()") == [8]
    alice.execute("SELECT reconcile.unregister('feed')")


def run_in_check(alice, body):
    """Has the check of emptiness run this code, through a row policy."""
    alice.execute(f"""
        CREATE FUNCTION hook() RETURNS boolean LANGUAGE plpgsql
            AS $$ BEGIN {body}; RETURN true; END $$;
        CREATE POLICY hook ON hers USING (hook());
        ALTER TABLE hers ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY""")


class Hook(NamedTuple):
    """Code of the contract's owner, and the words with which it fails the check."""

    body: str
    message: str


HOOKS = {
    "names its user": Hook(body="RAISE 'run as %', current_user", message="run as alice"),
    "reads a closed catalog": Hook(body="PERFORM FROM pg_authid", message="permission denied"),
    "resets the role": Hook(body="RESET ROLE", message='cannot set parameter "role"'),
    "sets the session user": Hook(
        body="SET SESSION AUTHORIZATION postgres",
        message='cannot set parameter "session_authorization"'),
    "makes a temporary table": Hook(
        body="CREATE TEMP TABLE pg_class ()", message="security-restricted"),
    "feigns a cancel": Hook(body="RAISE query_canceled", message="query_canceled"),
}


@each_case(HOOKS)
def test_a_superusers_monitor_runs_the_contract_as_its_owner(conn, alice, case):
    conn.execute("CREATE TABLE later (); SELECT reconcile.register('later')")
    run_in_check(alice, case.body)
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=case.message):
        conn.execute("CALL reconcile.monitor()")
    assert column(conn, "SELECT status FROM reconcile.status ORDER BY relation") == ["error", "ok"]


def test_a_superusers_build_runs_as_the_owner_and_leaves_no_setting(conn, alice):
    alice.execute("""
        CREATE VIEW who AS SELECT current_user::text AS name,
            set_config('search_path', 'changed', false)
            || set_config('work_mem', '77kB', false) AS x;
        SELECT reconcile.register('seen', '[{"name": "name", "type": "text"},
            {"name": "x", "type": "text"}]', 'who')""")
    settings = "SELECT current_user, current_setting('search_path'), current_setting('work_mem')"
    before = conn.execute(settings).fetchone()
    with conn.transaction():
        conn.execute("SELECT reconcile.build()")
        assert conn.execute(settings).fetchone() == before
    assert conn.execute(settings).fetchone() == before
    assert column(conn, "SELECT name FROM seen") == ["alice"]
    assert column(conn, "SELECT tableowner FROM pg_tables WHERE tablename = 'seen'") == ["alice"]


def test_a_source_is_read_with_the_owners_rights(conn, alice):
    conn.execute("CREATE TABLE private AS SELECT 7 AS id;"
                 f"SELECT reconcile.register('hers', {DOC}, 'private')")
    with pytest.raises(InsufficientPrivilege):
        conn.execute("SELECT reconcile.build()")


def test_a_deferred_trigger_never_fires_as_the_caller(conn, alice):
    alice.execute("""
        CREATE TABLE fired (name text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN INSERT INTO public.fired VALUES (current_user); RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON hers INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION note()""")
    conn.execute("SELECT reconcile.build()")
    assert column(conn, "TABLE fired") == ["alice"]

    alice.execute("""
        CREATE FUNCTION defer() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN SET CONSTRAINTS ALL DEFERRED; RETURN NEW; END $$;
        CREATE TRIGGER defer BEFORE INSERT ON hers FOR EACH ROW EXECUTE FUNCTION defer()""")
    with pytest.raises(InsufficientPrivilege, match="deferred trigger"):
        conn.execute("SELECT reconcile.build()")


def test_a_contract_holds_only_while_its_owner_owns_the_table(conn, alice, bob):
    conn.execute(f"SELECT reconcile.register('awaited', {DOC}, 'feed');"
                 "ALTER TABLE hers OWNER TO bob")
    bob.execute("CREATE TABLE awaited (id integer)")
    assert column(conn, "SELECT status FROM reconcile.verify()") == ["error", "error"]
    for table in ["awaited", "hers"]:
        with pytest.raises(InsufficientPrivilege, match="is owned by role \"bob\""):
            conn.execute("SELECT reconcile.build(%s)", [[table]])


def test_a_new_owner_takes_over_without_the_history(conn, alice, bob):
    conn.execute("ALTER TABLE hers OWNER TO bob")
    assert column(bob, "SELECT reconcile.register('hers')") == [2]
    assert column(bob, "SELECT status FROM reconcile.status"
                       " UNION ALL SELECT status FROM reconcile.history") == []
    with pytest.raises(UndefinedObject):
        bob.execute("SELECT reconcile.requested_schema('hers', 1)")
    assert column(alice, "SELECT relation FROM reconcile.contracts") == []
    bob.execute("SELECT reconcile.unregister('hers')")
    assert column(alice, "SELECT status FROM reconcile.history") == ["ok"]


def test_a_superuser_registers_for_the_owner(conn, alice):
    conn.execute("SELECT reconcile.register('feed'); DROP TABLE hers;"
                 "SELECT reconcile.register('hers', '[]')")
    assert conn.execute("SELECT DISTINCT owner, registered_by FROM reconcile.contracts"
                        ).fetchall() == [("alice", "postgres")]


def test_a_contract_whose_owner_is_gone(conn, alice, bob):
    conn.execute("ALTER ROLE alice RENAME TO alicia")
    assert column(conn, "SELECT status FROM reconcile.verify()") == ["error"]
    assert column(bob, "SELECT relation FROM reconcile.contracts") == []
    assert column(alice, "SELECT reconcile.register('hers')") == [2]
    assert column(conn, "SELECT status FROM reconcile.verify()") == ["ok"]


def test_a_table_that_another_role_creates_during_the_build(conn, bob):
    conn.execute(f"SELECT reconcile.register('awaited', {DOC}); SET reconcile.lock_timeout = 0")
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with ThreadPoolExecutor() as pool:
        with bob.transaction():
            bob.execute("SELECT reconcile.migrate('awaited', '[]')")
            build = pool.submit(conn.execute, "SELECT reconcile.build()")
            while not build.done() and column(bob, waiting) == [0]:
                time.sleep(0.01)
        with pytest.raises(InsufficientPrivilege):
            build.result()
