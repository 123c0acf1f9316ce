"""Tests users' casts, domain checks and triggers that run inside a conversion and may fail."""

import json
from collections import namedtuple

import psycopg
import pytest

from harness.cases import for_each

# Each defines checked(i), which returns i, but fails for 2 and 3.
Checker = namedtuple("Checker", "definition sqlstate")
DIVIDES = "i + 0 / ((i - 2) * (i - 3))"
RAISES = "$$BEGIN IF i IN (2, 3) THEN RAISE 'not %', i; END IF; RETURN i; END$$"
CHECKERS = {
    "sql": Checker(f"LANGUAGE sql IMMUTABLE AS 'SELECT {DIVIDES}'", "22012"),
    "sql with a query": Checker(
        f"LANGUAGE sql STABLE AS 'SELECT max({DIVIDES}) FROM one_row'", "22012"),
    "raise": Checker(f"LANGUAGE plpgsql IMMUTABLE AS {RAISES}", "P0001"),
    "assert": Checker("LANGUAGE plpgsql AS $$BEGIN ASSERT i NOT IN (2, 3); RETURN i; END$$",
                      "P0004"),
    "strict": Checker("""LANGUAGE plpgsql STABLE AS $$BEGIN
                         SELECT i INTO STRICT i FROM one_row WHERE i NOT IN (2, 3); RETURN i;
                         END$$""", "P0002"),
    "definer": Checker("LANGUAGE plpgsql SECURITY DEFINER SET work_mem = '77MB' "
                       f"SET search_path = pg_catalog AS {RAISES}", "P0001"),
}

# Each converts the numbers 1 and 4 to the two results. Only a domain is reached from JSON.
Target = namedtuple("Target", "definition source type results from_json")
TO_DATE = """
    CREATE FUNCTION to_day(i int) RETURNS date LANGUAGE sql STRICT
        RETURN date '2025-12-31' + checked(i);
    CREATE CAST (int AS date) WITH FUNCTION to_day(int)"""
TARGETS = {
    "cast": Target(
        definition=TO_DATE, source="int", type="date", results=["2026-01-01", "2026-01-04"],
        from_json=False),
    "cast to text": Target(
        definition="""CREATE FUNCTION spell(i int) RETURNS text LANGUAGE plpgsql STRICT
                          AS $$BEGIN RETURN repeat('I', checked(i)); END$$;
                      CREATE CAST (int AS text) WITH FUNCTION spell(int)""",
        source="int", type="text", results=["I", "IIII"], from_json=False),
    "cast to an enum": Target(
        definition="""CREATE TYPE rank AS ENUM ('a', 'b', 'c', 'd');
                      CREATE FUNCTION to_rank(i int) RETURNS rank LANGUAGE plpgsql STRICT
                          AS $$BEGIN RETURN (enum_range(NULL::rank))[checked(i)]; END$$;
                      CREATE CAST (int AS rank) WITH FUNCTION to_rank(int)""",
        source="int", type="rank", results=["a", "d"], from_json=False),
    "domain": Target(
        definition="CREATE DOMAIN good AS bigint CHECK (checked(VALUE::int) > 0)", source="int",
        type="good", results=[1, 4], from_json=True),
    "domain over an enum": Target(
        definition="""CREATE TYPE digit AS ENUM ('1', '2', '3', '4');
                      CREATE DOMAIN good AS digit CHECK (checked(VALUE::text::int) > 0)""",
        source="text", type="good", results=["1", "4"], from_json=True),
}

# A shape puts the value x into the source's column, and wraps a result in the same way.
Shape = namedtuple("Shape", "value type wrap json", defaults=[False])
SHAPES = {
    "scalar": Shape("x", "{}", lambda value: value),
    "array": Shape("ARRAY[x, NULL]", "{}[]", lambda value: [value, None]),
    "composite": Shape("ROW(x)::given", "wanted", lambda value: {"f": value}),
    "array of composites": Shape("ARRAY[ROW(x)::given]", "wanted[]", lambda value: [{"f": value}]),
    "composite to JSON": Shape("ROW(x)::given", "struct<f:{}>", lambda value: {"f": value}),
    "JSON scalar": Shape("to_jsonb(x)", "{}", lambda value: value, json=True),
    "JSON to a composite": Shape("jsonb_build_object('f', x)", "wanted",
                                 lambda value: {"f": value}, json=True),
    "inside JSON": Shape("jsonb_build_array(jsonb_build_object('f', x))", "array<struct<f:{}>>",
                         lambda value: [{"f": value}], json=True),
}

Pairing = namedtuple("Pairing", "checker shape")

SESSION = "SELECT current_user, current_setting('work_mem'), current_setting('search_path')"


def define(conn, checker, target):
    conn.execute(f"""
        DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT ALL ON SCHEMA public TO PUBLIC;
        CREATE TABLE one_row AS SELECT; GRANT SELECT ON one_row TO PUBLIC;
        CREATE FUNCTION checked(i int) RETURNS int STRICT {checker.definition};
        {target.definition};
        CREATE TYPE given AS (f {target.source}); CREATE TYPE wanted AS (f {target.type})""")


def create_source(conn, target, shape):
    """Makes the table s, whose rows 2 and 3 are bad, and returns the document as a literal."""
    # The cast from a bigint to text is never the user's.
    conn.execute(f"""
        DROP TABLE IF EXISTS s, t CASCADE;
        CREATE TABLE s AS SELECT id, {shape.value} AS v
        FROM generate_series(1, 4) AS id, LATERAL (SELECT id::bigint::{target.source} AS x) AS x;
        INSERT INTO s VALUES (5, NULL)""")
    return "'" + json.dumps([{"name": "id", "type": "int"},
                             {"name": "v", "type": shape.type.format(target.type)}]) + "'"


def values(conn, relation):
    return dict(conn.execute(f"SELECT id, to_jsonb(v) FROM {relation}"))


def sqlstate(conn, statement):
    try:
        conn.execute(statement)
    except psycopg.DatabaseError as error:
        return error.sqlstate


def check_every_route(conn, checker, target, shape):
    document = create_source(conn, target, shape)
    good = {1: shape.wrap(target.results[0]), 4: shape.wrap(target.results[1]), 5: None}
    conn.execute(f"SELECT reconcile.migrate('t', {document})")

    for on_error, expected in {"null": {**good, 2: None, 3: None}, "skip": good,
                               "error": None}.items():
        arguments = f"{document}, on_error => '{on_error}'"
        conn.execute(f"""
            SELECT reconcile.create_view('late', 's', {arguments}),
                   reconcile.create_view('plain', 's', {arguments}, late_binding => false)""")
        write = f"SELECT reconcile.write('t', 's', 'OVERWRITE', requested => {arguments})"
        reads = ["late", "plain", f"reconcile.conform_as(NULL::t, 's', {arguments})",
                 f"reconcile.conform_as(NULL::t, 's', {arguments}) WITH ORDINALITY"]
        if expected:
            conn.execute(write)
            for relation in ["t", *reads]:
                assert values(conn, relation) == expected, relation
        else:
            for statement in [write, *(f"SELECT v FROM {relation}" for relation in reads)]:
                assert sqlstate(conn, statement) == checker.sqlstate, statement
            assert values(conn, "t") == good

    assert conn.execute(f"""SELECT source_row -> 'id', sqlstate
                            FROM reconcile.rejects('s', {document})""").fetchall() == [
        (2, checker.sqlstate), (3, checker.sqlstate)]

    # A migration does not convert what is inside a jsonb column, or into a nameless struct.
    conn.execute("DROP VIEW late, plain")
    if "struct" not in shape.type:
        assert conn.execute(f"""SELECT rows FROM reconcile.preflight('s', {document}, 'STRICT',
                                allow_lossy => true)""").fetchall() == [(2,)]
        migrate = f"SELECT reconcile.migrate('s', {document}, 'STRICT', allow_lossy => true)"
        assert sqlstate(conn, migrate) == checker.sqlstate
        conn.execute(f"DELETE FROM s WHERE id IN (2, 3); {migrate}")
        assert values(conn, "s") == good


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_failing_function_makes_a_bad_value_on_every_route(db, target):
    """The conversions run as an ordinary role, so that a definer's function changes the role."""
    user = db.create_role("loader")
    session, warnings = user.execute(SESSION).fetchone(), []
    user.add_notice_handler(lambda notice: notice.severity_nonlocalized == "WARNING"
                            and warnings.append(notice.message_primary))

    def check(pairing):
        checker, shape = pairing
        define(db.conn, checker, target)
        check_every_route(user, checker, target, shape)
        assert user.execute(SESSION).fetchone() == session

    # Every function meets a scalar, and every shape a function in each language.
    for_each({f"{checker}, {shape}": Pairing(CHECKERS[checker], SHAPES[shape])
              for checker in CHECKERS for shape in SHAPES
              if (shape == "scalar" or checker in ("sql with a query", "definer"))
              and (target.from_json or not SHAPES[shape].json)}, check)
    # The server warns of each resource that a caught error has leaked.
    assert warnings == []


def fails(statement):
    return f"LANGUAGE plpgsql AS $$BEGIN IF i = 2 THEN {statement}; END IF; RETURN i; END$$"


NOT_THE_VALUES_FAULT = {
    "a missing table": Checker(fails("PERFORM FROM nowhere"), "42P01"),
    "a missing function": Checker(fails("PERFORM nothing(i)"), "42883"),
    "no rights": Checker(fails("PERFORM FROM pg_authid"), "42501"),
    "no memory": Checker(fails("RAISE out_of_memory"), "53200"),
    "a serialization failure": Checker(fails("RAISE serialization_failure"), "40001"),
    "a cancel": Checker(fails("PERFORM pg_cancel_backend(pg_backend_pid()), pg_sleep(5)"), "57014"),
}


@pytest.mark.parametrize("name", ["cast", "domain"])
def test_other_errors_are_never_taken_for_bad_values(db, name):
    user, target = db.create_role("loader"), TARGETS[name]

    def check(pairing):
        checker, shape = pairing
        define(db.conn, checker, target)
        document = create_source(user, target, shape)
        user.execute(f"SELECT reconcile.migrate('t', {document}); INSERT INTO t VALUES (0)")
        for call in (f"conform_to_jsonb('s', {document}, on_error => 'null')",
                     f"conform_to_jsonb('s', {document}, on_error => 'skip')",
                     f"rejects('s', {document})", f"preflight('s', {document}, 'STRICT', true)",
                     "write('t', 's', 'OVERWRITE', on_error => 'null')",
                     "write('t', 's', 'OVERWRITE', on_error => 'skip')"):
            assert sqlstate(user, f"SELECT reconcile.{call}") == checker.sqlstate, call
        assert values(user, "t") == {0: None}

    for_each({f"{error}, {shape}": Pairing(checker, SHAPES[shape])
              for error, checker in NOT_THE_VALUES_FAULT.items()
              for shape in ("scalar", "array of composites")}, check)


def test_what_a_failing_function_wrote_is_undone(conn):
    define(conn, Checker("""LANGUAGE plpgsql AS $$BEGIN
                            INSERT INTO seen VALUES (i); ASSERT i NOT IN (2, 3); RETURN i; END$$""",
                         "P0004"), TARGETS["cast"])
    conn.execute("CREATE TABLE seen (i int)")
    document = create_source(conn, TARGETS["cast"], SHAPES["scalar"])
    conn.execute(f"SELECT reconcile.conform_to_jsonb('s', {document}, on_error => 'null')")
    assert conn.execute("SELECT DISTINCT i FROM seen ORDER BY i").fetchall() == [(1,), (4,)]


@pytest.mark.parametrize("marked", ["SAFE", "UNSAFE"])
def test_a_users_function_works_where_parallel_plans_are_preferred(conn, marked):
    """A worker can neither catch an error in a subtransaction nor change a setting."""
    effect = "PERFORM set_config('application_name', 'x', true);" if marked == "UNSAFE" else ""
    conn.execute(f"""
        CREATE FUNCTION to_day(i int) RETURNS date LANGUAGE plpgsql STRICT PARALLEL {marked} AS $$
            BEGIN {effect} ASSERT i % 100 <> 0; RETURN date '2026-01-01' + i; END$$;
        CREATE CAST (int AS date) WITH FUNCTION to_day(int);
        CREATE TABLE s AS SELECT i AS v, ARRAY[i] AS list FROM generate_series(1, 1000) AS i;
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off""")

    def view(name, type, on_error, late_binding):
        conn.execute("SELECT reconcile.create_view('v', 's', %s::jsonb, on_error => %s, "
                     "late_binding => %s)",
                     [json.dumps([{"name": name, "type": type}]), on_error, late_binding])

    for late_binding in (True, False):
        view("v", "smallint", "null", late_binding)
        assert "Gather" in str(conn.execute("EXPLAIN SELECT count(v) FROM v").fetchall())
        for name, type in {"v": "date", "list": "date[]"}.items():
            for on_error, rows in {"null": 1000, "skip": 990}.items():
                view(name, type, on_error, late_binding)
                assert conn.execute(f"SELECT count(*), count({name}) FROM v").fetchone() == (
                    rows, 990)


def flag_cast(result):
    return f"""CREATE OR REPLACE FUNCTION to_flag(i bigint) RETURNS boolean LANGUAGE plpgsql STRICT
               AS $$BEGIN ASSERT i <> 0; RETURN {result}; END$$"""


@pytest.mark.parametrize("late_binding", [True, False], ids=["late-binding", "plain"])
def test_a_view_follows_a_cast_that_another_connection_changes(db, late_binding):
    reader = db.connect()
    db.conn.execute("CREATE TABLE s AS SELECT id, id::bigint AS v FROM generate_series(0, 1) AS id")
    reader.execute("""SELECT reconcile.create_view('v', 's',
                      '[{"name": "id", "type": "int"}, {"name": "v", "type": "boolean"}]',
                      on_error => 'null', late_binding => %s)""", [late_binding])
    reader.execute("PREPARE flags AS SELECT array_agg(v ORDER BY id) FROM v")

    def flags():
        prepared, = reader.execute("EXECUTE flags").fetchone()
        assert prepared == list(values(reader, "v ORDER BY id").values())
        return prepared

    assert flags() == [False, True]
    db.conn.execute(flag_cast(False) + "; CREATE CAST (bigint AS boolean) WITH FUNCTION to_flag")
    assert flags() == [None, False]
    db.conn.execute(flag_cast(True))
    assert flags() == [None, True]
    db.conn.execute("DROP CAST (bigint AS boolean); DROP FUNCTION to_flag")
    assert flags() == [False, True]


@pytest.mark.parametrize("late_binding", [True, False], ids=["late-binding", "plain"])
def test_a_parallel_view_survives_a_cast_that_is_created_later(conn, late_binding):
    conn.execute("""CREATE TABLE s AS SELECT (i % 2)::bigint AS v FROM generate_series(1, 1000) i;
                    SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
                    SET min_parallel_table_scan_size = 0""")
    conn.execute("""SELECT reconcile.create_view('v', 's', '[{"name": "v", "type": "boolean"}]',
                                                 on_error => 'null', late_binding => %s)""",
                 [late_binding])
    assert conn.execute("SELECT count(v) FROM v").fetchone() == (1000,)
    conn.execute(flag_cast(True) + "; CREATE CAST (bigint AS boolean) WITH FUNCTION to_flag")
    assert conn.execute("SELECT count(v) FROM v").fetchone() == (500,)


def test_a_view_follows_a_check_that_a_domain_gains(conn):
    define(conn, CHECKERS["definer"], Target("CREATE DOMAIN good AS int", "text", "good", [], True))
    conn.execute("""CREATE TABLE s AS SELECT id, id::text AS v FROM generate_series(1, 4) AS id;
                    SELECT reconcile.create_view('v', 's',
                        '[{"name": "id", "type": "int"}, {"name": "v", "type": "good"}]',
                        on_error => 'skip')""")
    assert values(conn, "v") == {1: 1, 2: 2, 3: 3, 4: 4}
    conn.execute("ALTER DOMAIN good ADD CHECK (checked(VALUE) > 0)")
    assert values(conn, "v") == {1: 1, 4: 4}


def test_a_users_cast_is_lossy_even_to_text(conn):
    kinds = "SELECT reconcile.cast_kind('int', 'text'), reconcile.cast_kind('int[]', 'text[]')"
    assert "lossy" not in conn.execute(kinds).fetchone()
    define(conn, CHECKERS["raise"], TARGETS["cast to text"])
    assert conn.execute(kinds).fetchone() == ("lossy", "lossy")
    document = create_source(conn, TARGETS["cast to text"], SHAPES["scalar"])
    assert sqlstate(conn, f"""SELECT reconcile.conform_sql('s', {document},
                              type_policy => 'CAST_COMPATIBLE_OR_ERROR')""") == "42804"


def test_text_is_read_by_the_input_function_and_not_by_a_users_cast(conn):
    conn.execute("""
        CREATE FUNCTION always_nine(text) RETURNS int LANGUAGE sql RETURN 9;
        CREATE CAST (text AS int) WITH FUNCTION always_nine;
        CREATE TABLE s (id int, v text); INSERT INTO s VALUES (1, '1'), (2, 'x');
        CREATE TABLE t (id int, v int);
        SELECT reconcile.write('t', 's', 'APPEND', on_error => 'null');
        DELETE FROM s WHERE id = 2""")
    assert values(conn, "t") == {1: 1, 2: None}
    assert values(conn, "reconcile.conform_as(NULL::t, 's')") == {1: 1}
    conn.execute("SELECT reconcile.migrate('s', reconcile.schema_of('t'), 'STRICT')")
    assert values(conn, "s") == {1: 1}


def test_users_code_sees_the_search_path_of_the_session(conn):
    conn.execute("""
        CREATE SCHEMA app; SET search_path = app, public;
        CREATE TABLE seen (place text, path text);
        CREATE FUNCTION note(place text) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
            INSERT INTO seen VALUES (place, current_setting('search_path')); RETURN true; END$$;
        CREATE FUNCTION note_trigger() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
            PERFORM note(TG_OP); RETURN NULL; END$$;
        CREATE FUNCTION to_day(i int) RETURNS date LANGUAGE plpgsql STRICT AS $$BEGIN
            PERFORM note('cast'); RETURN date '2026-01-01' + i; END$$;
        CREATE CAST (int AS date) WITH FUNCTION to_day;
        CREATE DOMAIN noted AS int CHECK (note('domain'));
        CREATE TABLE s AS SELECT 1 AS id, 1 AS day, '1'::text AS n;
        CREATE TABLE t (id int PRIMARY KEY, day date, n noted, b boolean DEFAULT note('default'));
        CREATE TRIGGER z AFTER INSERT OR UPDATE OR DELETE ON t
            FOR EACH ROW EXECUTE FUNCTION note_trigger()""")

    def places(call):
        conn.execute(f"TRUNCATE seen; SELECT reconcile.{call}")
        seen = conn.execute("SELECT DISTINCT place, path FROM seen").fetchall()
        assert {path for _, path in seen} == {"app, public"}, call
        return {place for place, _ in seen}

    converting = {"cast", "domain"}
    document = """'[{"name": "id", "type": "int"}, {"name": "day", "type": "date"},
                    {"name": "n", "type": "noted"}]'"""
    assert places("write('t', 's', 'APPEND')") == converting | {"default", "INSERT"}
    assert places("write('t', 's', 'UPDATE', on_error => 'null')") >= converting | {"UPDATE"}
    assert places("write('t', 's', 'OVERWRITE', on_error => 'skip')") >= {"DELETE", "INSERT"}
    assert places("write_query('t', 'SELECT 2 AS id, 3 AS more', 'APPEND', evolve => true)") >= {
        "INSERT"}
    assert places(f"conform_to_jsonb('s', {document})") == converting
    assert places(f"rejects('s', {document})") == converting
    assert places(f"migrate('s', {document}, 'STRICT', allow_lossy => true)") == converting
