"""Tests feeds that could lose a value, or put it in the wrong column, without a word."""

import psycopg
import pytest

from harness.documents import field
from harness.queries import column, messages, value
from load.feeds import load, printed, shape, stage, stage_column, stage_events

RESCUE = field("rest", "jsonb", rescue=True)


@pytest.mark.parametrize("type", ["jsonb", "json"])
def test_rescue_keeps_the_other_keys_beside_an_expression(conn, type):
    stage_events(conn, {"userId": 1, "a": {"b": 1, "c": 2}}, {"user_id": 2, "x": 3}, type=type)
    load(conn, requested=[field("user_id"), field("b", compute="payload -> 'a' ->> 'b'"), RESCUE])
    assert conn.execute("SELECT user_id, b, rest FROM t").fetchall() == [
        (1, 1, {"payload": {"a": {"c": 2}}}), (2, None, {"payload": {"x": 3}})]


@pytest.mark.parametrize("first", [[{"userId": 1}], [{"userId": 1}, {"user_id": 1}]])
def test_a_kept_document_reads_the_next_spelling_of_a_key(conn, first):
    stage_events(conn, *first)
    document = value(conn, "SELECT reconcile.infer_schema_of('feed')")
    stage_events(conn, {"USER_ID": 2})
    load(conn, requested=document)
    assert (shape(conn), printed(conn)) == ({"user_id": "integer"}, ["(2)"])


def test_an_expression_that_misses_a_spelling_is_an_error(conn):
    stage_events(conn, {"name": "a"}, {"Name": "b"})
    with pytest.raises(psycopg.errors.AmbiguousColumn, match='the key "Name"'):
        load(conn, requested=[field("name", "text", compute="upper(payload ->> 'name')")])


def test_a_key_is_renamed_in_the_middle_of_a_batch(conn):
    stage_events(conn, {"uid": 1}, {"user_id": 2})
    load(conn, requested=[field("user_id", renamedFrom="uid")])
    assert printed(conn) == ["(1)", "(2)"]


def test_a_key_that_json_has_twice_is_rejected(conn):
    stage_events(conn, '{"a": 1, "a": 2}', '{"a": 3}', type="json")
    assert load(conn)[:3] == (1, 0, 1)


@pytest.mark.parametrize("pair", [("#", "%"), ("a", "A"), ("+1", "-1"), ("id", "_id"),
                                  ("Q1.11", "Q11.1")])
def test_names_that_are_nearly_alike_never_swap_their_values(conn, pair):
    one, other = pair
    stage(conn, [one, other], ["1", "2"])
    load(conn)
    for header, row in ([other, one], ["2", "1"]), ([other], ["2"]):
        stage(conn, header, row)
        assert load(conn).changes == []
    stage_events(conn, {one: 1}, {other: 2, one: None})
    assert load(conn).changes == []
    assert printed(conn) == ["(,2)", "(,2)", "(1,)", "(1,2)", "(1,2)"]


def test_a_match_that_passes_over_a_symbol_is_named(conn):
    conn.execute("CREATE TABLE t (discount int)")
    stage(conn, ["Discount %"], ["5"])
    with messages(conn, "NOTICE") as notices:
        load(conn)
    assert 'column "Discount %" of the source goes to "discount"' in notices[0]


def test_a_guessed_comma_holds_only_where_the_values_were_seen(conn):
    stage(conn, ["a", "b"], ["1,5", "1.234"], ["2,5", "1,234"])
    assert load(conn, requested=[field("c", "numeric", compute="btrim(b)")])[:3] == (1, 0, 1)
    assert printed(conn) == ["(1.5,1.234)"]


def test_a_later_batch_without_a_proof_of_its_mark_is_an_error(conn):
    stage_column(conn, "1.500", "2,5")
    load(conn)
    stage_column(conn, "1.500")
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="decimals or a group"):
        load(conn)


def test_money_is_read_as_other_numbers_are(conn):
    conn.execute("CREATE TABLE t (a money)")
    stage_column(conn, "1,5", "$1.234,50", "0,125")
    assert load(conn)[:3] == (2, 0, 1)
    assert column(conn, "SELECT a::numeric::text FROM t") == ["1.50", "1234.50"]


@pytest.mark.parametrize("cell", ["192.168.100.200", "555 123 456"])
def test_an_address_or_a_phone_number_is_no_number(conn, cell):
    stage(conn, ["a", "b"], [cell, "1.5"])
    with messages(conn, "WARNING") as warnings:
        load(conn)
    assert shape(conn) == {"a": "text", "b": "numeric"} and "number or a code" in warnings[0]


def test_the_server_guesses_no_date(conn):
    conn.execute("CREATE TABLE t (a timestamptz)")
    stage_column(conn, "2026-01-05", "today", "Now", "260105")
    assert load(conn, max_rejected=1)[:3] == (1, 0, 3)
    stage_column(conn, "05/01/2026 10:00:00 CET")
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="day or the month first"):
        load(conn)


def test_what_few_values_decide_is_said(conn):
    stage(conn, ["a", "b"], ["01/02/2026", "1"], ["01/03/2026", "2"], ["01/13/2026", "x"])
    with messages(conn, "NOTICE") as notices:
        load(conn)
    assert 'column "a" is read with the month first, since it has "01/13/2026"' in notices[0]
    assert 'column "b" stays text, since only 2 of its 3 values are numbers' in notices[1]


def test_an_epoch_may_end_in_a_line_break(conn):
    stage_column(conn, "1700101010\n")
    conn.execute("""SELECT reconcile.write('t', 'feed', 'APPEND', requested =>
                    '[{"name": "a", "type": "timestamp", "format": "epoch_seconds"}]')""")
    assert column(conn, "SELECT a::text FROM t") == ["2023-11-16 02:16:50"]


def test_leading_zeros_count_inside_arrays_and_structs(conn):
    conn.execute("CREATE TYPE pair AS (n int); CREATE TABLE t (a int[], b pair)")
    stage_events(conn, {"a": "{007}"}, {"b": {"n": "007"}}, {"a": "{7}", "b": {"n": "7"}})
    assert load(conn, max_rejected=1)[:3] == (1, 0, 2)


def test_latest_by_does_not_compare_numbers_as_text(conn):
    stage(conn, ["id", "v"], ["1", "9"], ["1", "10"], ["2", "x"])
    request = {"fields": [field("id")], "primaryKey": ["id"]}
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="later than 10"):
        load(conn, mode="UPDATE", latest_by="v", requested=request)


@pytest.mark.parametrize("mode, latest_by, rejected", [
    ("UPDATE", "v", 2), ("APPEND", "v", 2), ("UPDATE", None, 4)])
def test_a_refused_row_gives_way_to_the_next_of_its_key(conn, mode, latest_by, rejected):
    conn.execute("CREATE TABLE t (id int PRIMARY KEY, v int CHECK (v < 8))")
    stage(conn, ["id", "v"], ["1", "9"], ["2", "2"], ["1", "8"], ["1", "7"], ["1", "6"], ["2", "1"])
    assert load(conn, mode=mode, latest_by=latest_by, max_rejected=1)[:3] == (2, 0, rejected)
    assert printed(conn) == ["(1,7)", "(2,2)"]


def test_a_rule_of_the_target_counts_no_row_twice(conn):
    conn.execute("""CREATE TABLE t (a int); CREATE TABLE copy (a int);
                    CREATE RULE r AS ON INSERT TO t DO ALSO INSERT INTO copy VALUES (NEW.a)""")
    stage_column(conn, "1", "x")
    assert load(conn)[:3] == (1, 0, 1)
    for expected in (1, 0, 1), (0, 0, 1):
        assert conn.execute("""SELECT * FROM reconcile.write('t', 'feed', 'APPEND',
                               on_error => 'skip')""").fetchone() == expected
        stage_column(conn, "x")
    assert printed(conn) == printed(conn, "copy") == ["(1)", "(1)"]


def test_a_trigger_may_refuse_a_row_with_its_own_code(conn):
    conn.execute("""CREATE TABLE t (a int);
        CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS
            $$BEGIN IF NEW.a = 2 THEN RAISE SQLSTATE 'U0001'; END IF; RETURN NEW; END$$;
        CREATE TRIGGER veto BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION veto()""")
    stage_column(conn, "1", "2")
    assert load(conn)[:3] == (1, 0, 1)


def test_the_rejects_belong_to_the_owner_of_the_target(db, conn):
    db.create_role("keeper")
    conn.execute("CREATE TABLE t (a int); ALTER TABLE t OWNER TO keeper")
    stage_column(conn, "1", "x")
    load(conn)
    assert value(conn, "SELECT tableowner FROM pg_tables WHERE tablename = 't_rejects'") == "keeper"


def test_a_column_policy_alone_keeps_the_columns_of_the_target(conn):
    conn.execute("CREATE TABLE t (a int, c char(2))")
    stage(conn, ["a", "b", "c"], ["1", "2", "xy"], ["3", "4", "xyz"])
    policies = {"outputColumnMismatchPolicy": "ADD_REMOVE_COLUMNS"}
    assert load(conn, requested={"policies": policies}) == (1, 0, 1, [])
    assert printed(conn) == ["(1,xy)"]


@pytest.mark.parametrize("query", [
    "SELECT * FROM t FOR UPDATE", "SELECT * FROM (SELECT * FROM t FOR SHARE) s",
    "SELECT stored()", "SELECT last_stored(0)"])
def test_an_overwrite_reads_its_own_table_first(conn, query):
    conn.execute("""CREATE TABLE t AS SELECT 7 AS a;
        CREATE FUNCTION stored(int = 0, int = 0) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
            'BEGIN RETURN (SELECT max(a) FROM t); END';
        CREATE AGGREGATE last_stored(int) (SFUNC = stored, STYPE = int)""")
    conn.execute("SELECT reconcile.write_query('t', %s, 'OVERWRITE')",
                 [f"SELECT * FROM ({query}) q (a)"])
    assert printed(conn) == ["(7)"]


def test_skipping_needs_no_right_on_a_column_that_is_not_read(db, conn):
    feeder = db.create_role("feeder")
    conn.execute("""CREATE TABLE t (a int); CREATE VIEW v AS SELECT '1'::text AS a, 2 AS secret;
                    GRANT SELECT (a) ON v TO feeder; GRANT INSERT ON t TO feeder""")
    feeder.execute("SELECT reconcile.write('t', 'v', 'APPEND', on_error => 'skip')")
    assert printed(conn) == ["(1)"]


def test_an_expression_may_read_the_whole_row(conn):
    stage_column(conn, "1")
    load(conn, requested=[field("raw", "jsonb", compute="to_jsonb(feed)")])
    assert conn.execute("SELECT a, raw FROM t").fetchall() == [(1, {"a": "1"})]


def test_a_second_field_of_one_key_misses_no_spelling(conn):
    stage_events(conn, {"a": 1}, {"A": 3})
    with pytest.raises(psycopg.errors.AmbiguousColumn, match='field "y"'):
        load(conn, requested=[field(name, **{"from": ["payload", "a"]}) for name in "xy"])
