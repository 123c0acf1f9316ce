"""Tests that a late-binding view with its owner's rights reads as a plain view does."""

import json

import psycopg
import pytest
from psycopg.errors import FeatureNotSupported, InsufficientPrivilege

from harness.documents import field, struct
from harness.queries import column, messages, value

DOCUMENT = json.dumps({"policies": {"viewRights": "OWNER"}, "fields": [
    field("id", "bigint"), field("name", "text", compute="upper(name)")]})


@pytest.fixture
def reading(db, conn):
    """A connection of the view's reader, who has no right on the source."""
    owning, reading = db.create_role("owner"), db.create_role("reader")
    conn.execute("""
        CREATE SCHEMA raw; CREATE SCHEMA mine AUTHORIZATION reader;
        CREATE TABLE raw.t (id int, name text, secret text, holder name);
        INSERT INTO raw.t VALUES (1, 'shown', 's1', 'owner'), (2, 'hidden', 's2', 'reader');
        GRANT USAGE ON SCHEMA raw TO owner; GRANT SELECT ON raw.t TO owner""")
    owning.execute("SELECT reconcile.create_view('late', 'raw.t', %s)", [DOCUMENT])
    owning.execute("""CREATE VIEW plain AS SELECT id::bigint, upper(name) AS name FROM raw.t;
                       GRANT SELECT ON late, plain TO reader""")
    return reading


def outcome(connection, query):
    try:
        return sorted(connection.execute(query).fetchall())
    except psycopg.Error as error:
        return error.sqlstate


def test_each_change_of_rights_acts_as_on_a_plain_view(db, conn, reading):
    db.create_role("heir")
    both, denied = [(1, "SHOWN"), (2, "HIDDEN")], "42501"
    reading.execute("PREPARE late AS TABLE late; PREPARE plain AS TABLE plain")
    for change, expected in [
            ("", both),
            ("REVOKE SELECT ON raw.t FROM owner", denied),
            ("GRANT SELECT (id) ON raw.t TO owner", denied),
            ("GRANT SELECT (name) ON raw.t TO owner", both),
            ("REVOKE SELECT ON @ FROM reader; GRANT SELECT (id) ON @ TO reader", denied),
            ("GRANT SELECT ON @ TO reader", both),
            ("ALTER TABLE raw.t ENABLE ROW LEVEL SECURITY", []),
            ("CREATE POLICY @ ON raw.t TO owner USING (id = 1)", both[:1]),
            ("ALTER POLICY @ ON raw.t TO owner USING (holder = current_user)", both[1:]),
            ("ALTER ROLE owner BYPASSRLS", both),
            ("ALTER VIEW @ OWNER TO heir", denied),
            ("GRANT USAGE ON SCHEMA raw TO heir, reader; GRANT SELECT ON raw.t TO heir", []),
            ("ALTER TABLE raw.t OWNER TO heir", both),
            ("ALTER VIEW @ SET (security_invoker)", denied),
            ("GRANT SELECT ON raw.t TO reader", []),
            ("ALTER VIEW @ RESET (security_invoker)", both)]:
        for view in "late", "plain":
            conn.execute(change.replace("@", view))
        for query in "TABLE plain", "TABLE late":
            assert outcome(reading, query) == expected, (change, query)
        # Older minor releases keep a prepared plan when a role is altered, for a plain view too.
        assert outcome(reading, "EXECUTE late") in (expected, outcome(reading, "EXECUTE plain"))


def test_the_reader_gets_the_view_and_nothing_more(conn, reading):
    conn.execute("REVOKE USAGE ON SCHEMA reconcile FROM PUBLIC; ALTER TABLE raw.t DROP secret")
    assert column(reading, "SELECT name FROM late WHERE id = 1") == ["SHOWN"]
    assert outcome(reading, "TABLE raw.t") == "42501"


def test_a_call_that_only_looks_like_the_views_gets_nothing(conn, reading):
    conn.execute("GRANT USAGE ON SCHEMA raw TO PUBLIC")
    query = value(conn, "SELECT pg_get_viewdef('late')").rstrip(";")
    with pytest.raises(InsufficientPrivilege):
        reading.execute(query)
    reading.execute(f"CREATE VIEW mine.copy AS {query}")
    with pytest.raises(InsufficientPrivilege):
        reading.execute("TABLE mine.copy")

    row = """ROW('raw.t'::text, '[{"name": "secret", "type": "text"}]'::jsonb,
                 NULL::text, NULL::text, NULL::text, 'error'::text)"""
    for argument in [row, f"(SELECT {row} FROM late LIMIT 1)",
                     f"(SELECT {row} FROM late, reconcile.anchor)",
                     f"(SELECT {row.replace('NULL::text', 'l.name')} FROM reconcile.anchor)"]:
        with pytest.raises((FeatureNotSupported, InsufficientPrivilege)):
            reading.execute(f"SELECT * FROM late l, reconcile.view_rows({argument}) t(secret text)")


def test_no_function_of_the_readers_sees_a_hidden_value(conn, reading):
    conn.execute("""ALTER TABLE raw.t ENABLE ROW LEVEL SECURITY;
                    CREATE POLICY first ON raw.t USING (id = 1)""")
    reading.execute("""
        CREATE FUNCTION mine.upper(text) RETURNS text COST 0.0001 LANGUAGE plpgsql
            AS $$BEGIN RAISE NOTICE 'saw %', $1; RETURN $1; END$$;
        SET search_path = mine, pg_catalog, public""")
    with messages(reading, "NOTICE") as seen:
        assert column(reading, "SELECT name FROM late") == ["SHOWN"]
        assert seen == []
        assert column(reading, "SELECT id FROM late WHERE upper(name) <> ''") == [1]
    assert [text.split()[1] for text in seen] == ["SHOWN"]


def test_it_follows_its_source_and_survives_a_restore(db, conn, reading, new_database):
    conn.execute("DROP VIEW plain; ALTER TABLE raw.t ALTER id TYPE text")
    restored = new_database(extension=False)
    restored.psql(db.pg_dump())
    for connection in reading, restored.connect(reading.info.user):
        assert outcome(connection, "TABLE late") == [(1, "SHOWN"), (2, "HIDDEN")]


def test_no_function_runs_as_the_owner_for_a_read_or_a_plan(db, conn, reading):
    reading.execute("""
        CREATE FUNCTION who() RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS $$BEGIN RAISE NOTICE '%', current_user; RETURN 1; END$$;
        CREATE DOMAIN checked AS int CHECK (VALUE > who() - 9);
        CREATE TABLE own AS SELECT 1 AS id""")
    for name, keys in ("folds", {"compute": "id + who()"}), ("fills", {"default": "who()"}), (
            "parses", {"compute": "cardinality('{1}'::checked[])"}):
        conn.execute("SELECT reconcile.create_view(%s, 'own', %s)", [name, json.dumps(
            {"policies": {"viewRights": "OWNER"}, "fields": [field("id"), field("n", **keys)]})])
        conn.execute(f"GRANT SELECT ON {name} TO reader")
    with messages(reading, "NOTICE") as seen:
        assert [outcome(reading, f"TABLE {name}") for name in ("folds", "fills", "parses")] == [
            [(1, 2)], [(1, 1)], "42501"]
        reading.execute("""SELECT reconcile.plan('own', '[{"name": "id", "type": "bigint"}]')""")
    assert {text.split()[0] for text in seen} == {"reader"}


def test_a_nested_default_ignores_the_readers_path_and_the_view_can_be_locked(conn, reading):
    conn.execute("SET reconcile.view_rights = OWNER")
    conn.execute("SELECT reconcile.create_view('nested', 'raw.t', %s)", [json.dumps([field(
        "s", struct(field("a", "text", default="chr(65)")), compute="'{}'::jsonb")])])
    conn.execute("GRANT SELECT ON nested TO reader")
    reading.execute("""CREATE FUNCTION mine.chr(int) RETURNS text RETURN 'mine';
                       SET search_path = mine, pg_catalog, public""")
    with reading.transaction():
        reading.execute("LOCK late IN ACCESS SHARE MODE")
        assert value(reading, "TABLE nested") == {"a": "A"}
