"""Tests that what 0.1.0 stored stays readable, and that an update equals a new installation.

test/upgrade/0.1.0/README.md says how the stored database and the expected results were made.
"""

import hashlib

import pytest

from harness.build import CHECKOUT

RELEASE = CHECKOUT / "test/upgrade/0.1.0"
RELEASED_SCRIPT_SHA256 = "894d1efcec55fba23aae288a40a65d9cd74489f73bcc5fac8c7d52a8c402d387"

INSTALL_OLD = "CREATE EXTENSION reconcile VERSION '0.1.0'"
UPDATE = "ALTER EXTENSION reconcile UPDATE"

OUR_FUNCTIONS = "pg_proc p WHERE pronamespace = 'reconcile'::regnamespace"
OUR_RELATIONS = "SELECT oid FROM pg_class WHERE relnamespace = 'reconcile'::regnamespace"
OUR_MEMBERS = """
    pg_depend WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
        AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'reconcile')"""

# These queries describe an installation without its OIDs.
CATALOG = {
    "extension": """
        SELECT extversion, extrelocatable, extnamespace::regnamespace, extconfig::regclass[]::text,
               extcondition, obj_description(oid, 'pg_extension')
        FROM pg_extension WHERE extname = 'reconcile'""",
    "schema": """
        SELECT nspowner::regrole, nspacl::text FROM pg_namespace WHERE nspname = 'reconcile'""",
    "members and their comments": f"""
        SELECT pg_describe_object(classid, objid, 0),
               (SELECT array_agg(description ORDER BY objsubid) FROM pg_description
                WHERE classoid = classid AND objoid = objid)
        FROM {OUR_MEMBERS}""",
    "functions": f"""
        SELECT oid::regprocedure, CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) END,
               pg_get_function_arguments(oid), pg_get_function_result(oid), prokind, provolatile,
               proparallel, proisstrict, prosecdef, proleakproof, procost, prorows, prosupport,
               proconfig, proowner::regrole, proacl::text
        FROM {OUR_FUNCTIONS}""",
    "aggregates": f"""
        SELECT aggfnoid::regprocedure, aggkind, aggtransfn::regprocedure, aggfinalfn::regprocedure,
               aggcombinefn::regprocedure, aggserialfn::regprocedure, aggdeserialfn::regprocedure,
               aggfinalextra, aggfinalmodify, aggtranstype::regtype, aggtransspace, agginitval
        FROM pg_aggregate WHERE aggfnoid IN (SELECT oid FROM {OUR_FUNCTIONS})""",
    "relations": f"""
        SELECT relname, relkind, relpersistence, reloptions, relreplident, relrowsecurity,
               relforcerowsecurity, relowner::regrole, relacl::text,
               obj_description(oid, 'pg_class')
        FROM pg_class WHERE oid IN ({OUR_RELATIONS})""",
    "columns": f"""
        SELECT attrelid::regclass, rank() OVER (PARTITION BY attrelid ORDER BY attnum), attname,
               format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull,
               attidentity, attgenerated, attstorage, attacl::text, pg_get_expr(adbin, adrelid)
        FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
        WHERE attrelid IN ({OUR_RELATIONS}) AND attnum > 0 AND NOT attisdropped""",
    "constraints": """
        SELECT conrelid::regclass, conname, pg_get_constraintdef(oid)
        FROM pg_constraint WHERE connamespace = 'reconcile'::regnamespace""",
    "indexes": "SELECT indexdef FROM pg_indexes WHERE schemaname = 'reconcile'",
    "triggers": f"""
        SELECT pg_get_triggerdef(oid), tgenabled
        FROM pg_trigger WHERE tgrelid IN ({OUR_RELATIONS}) AND NOT tgisinternal""",
    "views": "SELECT viewname, definition FROM pg_views WHERE schemaname = 'reconcile'",
    "privileges that pg_dump takes as given": f"""
        SELECT pg_describe_object(classoid, objoid, objsubid), initprivs::text
        FROM pg_init_privs
        WHERE (classoid, objoid) IN (SELECT classid, objid FROM {OUR_MEMBERS})""",
}

# The OIDs show that an object was kept, since dropping it would take its dependents along.
INTERFACE = f"""
    SELECT oid, proname, pg_get_function_arguments(oid), pg_get_function_result(oid)
    FROM {OUR_FUNCTIONS}
    UNION ALL
    SELECT attrelid, attrelid::regclass::text, attnum || ' ' || attname,
           format_type(atttypid, atttypmod)
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
    WHERE attrelid IN ({OUR_RELATIONS}) AND relkind = 'v'"""


def version(db):
    return db.conn.execute(
        "SELECT extversion FROM pg_extension WHERE extname = 'reconcile'").fetchone()[0]


def assert_prints_as_recorded(db, name):
    printed = db.psql(f"\\cd '{RELEASE}'\n\\i {name}.sql", "-A").stdout
    assert printed.splitlines() == (RELEASE / f"{name}.out").read_text().splitlines()


@pytest.fixture
def restored(new_database):
    """restored(old) loads the dump, into version 0.1.0 of the extension or into the current one."""
    def restore(old):
        db = new_database(extension=False)
        db.conn.execute("CREATE ROLE clerk LOGIN")
        dump = (RELEASE / "dump.sql").read_text()
        if old:
            dump = dump.replace("WITH SCHEMA reconcile;", "WITH SCHEMA reconcile VERSION '0.1.0';")
        db.psql(dump)
        assert (version(db) == "0.1.0") == old
        return db
    return restore


def test_the_released_script_never_changes():
    script = (CHECKOUT / "sql/reconcile--0.1.0.sql").read_bytes()
    assert hashlib.sha256(script).hexdigest() == RELEASED_SCRIPT_SHA256


def test_the_new_library_serves_the_old_version(restored):
    db = restored(old=True)
    assert_prints_as_recorded(db, "reads")
    assert_prints_as_recorded(db, "work")


def test_an_update_keeps_what_was_stored(restored):
    db = restored(old=True)
    db.conn.execute(UPDATE)
    assert version(db) != "0.1.0"
    assert_prints_as_recorded(db, "reads")
    assert_prints_as_recorded(db, "work")


def test_an_old_dump_restores_into_the_current_version(restored):
    db = restored(old=False)
    assert_prints_as_recorded(db, "reads")
    assert_prints_as_recorded(db, "work")


@pytest.mark.parametrize("update", [pytest.param(False, id="before the update"),
                                    pytest.param(True, id="after the update")])
def test_what_was_stored_can_be_dumped_again(restored, new_database, update):
    db = restored(old=True)
    if update:
        db.conn.execute(UPDATE)
    copy = new_database(extension=False)
    copy.psql(db.pg_dump())
    assert_prints_as_recorded(copy, "reads")


def test_a_connection_goes_on_working_across_the_update(restored):
    db = restored(old=True)
    reader = db.connect()
    reader.execute("PREPARE totals AS SELECT total::text FROM late_skip ORDER BY id")
    assert reader.execute("EXECUTE totals").fetchall() == [("19.91",), (None,)]
    verified = reader.execute("TABLE my_verify").fetchall()
    db.conn.execute(UPDATE)
    assert reader.execute("EXECUTE totals").fetchall() == [("19.91",), (None,)]
    assert reader.execute("TABLE my_verify").fetchall() == verified
    assert reader.execute("SELECT count(*) FROM my_build()").fetchone() == (4,)


@pytest.mark.parametrize("before", [
    pytest.param("RESET ALL", id="plain"),
    pytest.param("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC",
                 id="with default privileges")])
def test_an_updated_extension_equals_a_new_one(new_database, before):
    updated, fresh = new_database(extension=False), new_database(extension=False)
    updated.conn.execute(f"{before}; {INSTALL_OLD}")
    updated.conn.execute(UPDATE)
    fresh.conn.execute(f"{before}; CREATE EXTENSION reconcile")
    for part, query in CATALOG.items():
        expected = sorted(fresh.conn.execute(query), key=repr)
        assert expected, part
        assert sorted(updated.conn.execute(query), key=repr) == expected, part


def test_an_update_keeps_every_signature_and_result_column(new_database):
    conn = new_database(extension=False).conn
    conn.execute(INSTALL_OLD)
    old = set(conn.execute(INTERFACE))
    assert len(old) > 70
    conn.execute(UPDATE)
    assert old - set(conn.execute(INTERFACE)) == set()
