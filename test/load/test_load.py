"""Tests what load does to its target, and with the rows that it cannot write."""

import psycopg
import pytest

from harness.cases import each_case, for_each
from harness.documents import field
from harness.queries import column, messages, value
from load.feeds import load, printed, rejects, shape, stage, stage_column, stage_events

# The target's type, the cells, the type afterwards, and the cells that are rejected.
LATER = [
    ("smallint", ["1", "40000"], "integer", []), ("int", ["3.0", "3000000000"], "bigint", []),
    ("int", ["1", "2.5", "x"], "numeric", ["x"]), ("int", ["1", "007", "3.00"], "integer", ["007"]),
    ("int PRIMARY KEY", ["1", "2.5", "3000000000"], "bigint", ["2.5"]),
    ("numeric(4,2)", ["1.50", "1234.5", "0.1250"], "numeric(7,3)", []),
    ("numeric(4,2)", ["1.5000", "12,5", "2.5"], "numeric(4,2)", ["12,5"]),
    ("varchar(2)", ["ab", "äö"], "character varying(2)", []),
    ("varchar(2)", ["abc"], "character varying", []),
    ("date", ["2026-01-05 00:00", "2026-01-05 10:00"], "date", ["2026-01-05 10:00"]),
    ("timestamp(0)", ["2026-01-05 10:00:00.5"], "timestamp without time zone", []),
    ("small", ["1", "9", "1.5"], "small", ["9", "1.5"]), ("mood", ["NA", "x"], "mood", ["x"]),
    ("float8", ["NaN", "0.1"], "double precision", [])]


def test_a_later_batch_widens_or_is_rejected(conn):
    conn.execute("CREATE DOMAIN small AS int CHECK (VALUE < 5); CREATE TYPE mood AS ENUM ('NA')")

    def check(case):
        before, cells, after, bad = case
        conn.execute(f"DROP TABLE IF EXISTS t, t_rejects; CREATE TABLE t (a {before})")
        old = shape(conn)
        stage_column(conn, *cells)
        result = load(conn, max_rejected=1)
        assert (shape(conn), result.rejected) == ({"a": after}, len(bad))
        assert bool(result.changes) == (old != shape(conn))
        assert value(conn, "SELECT count(a) FROM t") == len(cells) - len(bad)
        assert not bad or column(conn, "SELECT source_row ->> 'a' FROM t_rejects") == bad

    for_each({str(case): case for case in LATER}, check)


def test_a_stated_type_and_a_role_that_may_not_alter_reject_instead(db, conn):
    stage_column(conn, "1", "2.5")
    assert load(conn, requested=[field("a")])[:3] == (1, 0, 1)
    feeder = db.create_role("feeder")
    conn.execute("GRANT SELECT ON feed TO feeder; GRANT INSERT ON t, t_rejects TO feeder")
    assert load(feeder) == (1, 0, 1, [])
    assert shape(conn) == {"a": "integer"}


def test_a_typed_source_widens_too_and_is_never_rounded(conn):
    conn.execute("""CREATE TABLE t (n int, day date);
                    CREATE TABLE feed AS SELECT 5000000000 AS n, t::timestamp AS day
                    FROM unnest('{2026-01-05, 2026-01-05 10:00}'::text[]) t""")
    assert load(conn)[:3] == (1, 0, 1)
    assert printed(conn) == ["(5000000000,2026-01-05)"]


CONSTRAINED = """
    CREATE TABLE parents AS SELECT generate_series(1, 3) AS id; ALTER TABLE parents ADD UNIQUE (id);
    CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL CHECK (n <> 13), parent int
        REFERENCES parents (id),
                    inverse int GENERATED ALWAYS AS (100 / n) STORED) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (9000);
    CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS
        $$BEGIN ASSERT NEW.n <> 14, 'vetoed'; IF NEW.n = 15 THEN RAISE 'vetoed'; END IF; RETURN
            NEW; END$$;
    CREATE TRIGGER veto BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION veto()"""


@pytest.mark.parametrize("mode", ["APPEND", "OVERWRITE", "UPDATE"])
def test_rows_that_the_target_refuses_are_rejected(conn, mode):
    conn.execute(CONSTRAINED + "; INSERT INTO t VALUES (0, 1, 1)")
    rows = [[str(i), "1", "1"] for i in range(1, 2501)]
    bad = {3: (["4", "13", "1"], "23514"), 999: (["1000", "", "1"], "23502"),
           1000: (["1001", "1", "9"], "23503"), 1001: (["9001", "1", "1"], "23514"),
           1500: (["7", "2", "1"], "21000" if mode == "UPDATE" else "23505"),
           1700: (["1701", "0", "1"], "22012"), 1701: (["1702", "15", "1"], "P0001"),
           2499: (["x", "1", "1"], "22P02")}
    for position, (row, _) in bad.items():
        rows[position] = row
    stage(conn, ["id", "n", "parent"], *rows)
    assert load(conn, mode=mode) == (2492, int(mode == "OVERWRITE"), 8, [])
    assert dict(conn.execute("SELECT source_row ->> 'id', sqlstate FROM t_rejects").fetchall()) == {
        row[0]: code for row, code in bad.values()}
    assert conn.execute("SELECT count(*), max(n) FROM t WHERE id > 0").fetchone() == (2492, 1)


def test_a_child_may_come_before_its_parent(conn):
    conn.execute("CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t)")
    stage(conn, ["id", "parent"], ["3", "2"], ["8", "9"], ["2", "1"], ["1", ""])
    assert load(conn)[:3] == (3, 0, 1)
    assert rejects(conn) == [("t_parent_fkey", "23503")]


def test_a_table_that_others_refer_to_is_overwritten_unless_a_row_is_refused(conn):
    conn.execute("""CREATE TABLE t (a int PRIMARY KEY); CREATE TABLE child (a int REFERENCES t);
                    INSERT INTO t VALUES (1); INSERT INTO child VALUES (1)""")
    stage_column(conn, "1", "x")
    assert load(conn, mode="OVERWRITE")[:3] == (1, 1, 1)
    stage_column(conn, "1", "2", "2")
    with pytest.raises(psycopg.errors.UniqueViolation, match="Use the mode UPDATE"):
        load(conn, mode="OVERWRITE")


@each_case({"one of two": (1, 2, 0.1, True), "all": (1, 1, 1, False), "a tenth": (3, 30, 0.1, True),
            "more": (4, 30, 0.1, False), "seven tenths": (7, 10, 0.7, True),
            "none allowed": (1, 30, 0, False)})
@pytest.mark.parametrize("bad", ["x", "-1"])
def test_too_many_rejects_change_nothing(conn, case, bad):
    count, rows, share, passes = case
    conn.execute("CREATE TABLE t (a int CHECK (a > 0)); INSERT INTO t VALUES (5)")
    stage(conn, ["a", "b"], *[[bad, "1"]] * count, *[["1", "1"]] * (rows - count))
    if passes:
        assert load(conn, mode="OVERWRITE", max_rejected=share)[:3] == (rows - count, 1, count)
        return
    with pytest.raises(psycopg.errors.DataException, match=f"{count} of {rows} rows are rejected"):
        load(conn, mode="OVERWRITE", max_rejected=share)
    assert (printed(conn), value(conn, "SELECT to_regclass('t_rejects')")) == (["(5)"], None)


@pytest.mark.parametrize("extra",
                         ["", ", note text NOT NULL DEFAULT ''", ", CHECK (state <> 'bad')"])
def test_the_latest_row_of_a_key_wins_also_over_the_stored_one(conn, extra):
    conn.execute(f"""CREATE TABLE t (id int PRIMARY KEY, changed_at int, state text{extra});
                     INSERT INTO t VALUES (1, 9, 'stored'), (2, 1, 'stored')""")
    stage(conn, ["ID", "Changed At", "State"], ["1", "5", "old"], ["2", "10", "new"],
          ["2", "9", "old"],
          ["3", "4", "old"], ["3", "4", "new"], ["3", "", "old"], ["4", "1", "bad"])
    with messages(conn, "NOTICE") as notices:
        result = load(conn, mode="UPDATE", latest_by="Changed At")
    assert result.written + result.rejected == 3 and "4 rows are superseded" in "".join(notices)
    assert column(conn, "SELECT state FROM t WHERE id < 4 ORDER BY id") == ["stored", "new", "new"]


def test_sequences_move_past_the_loaded_values_and_never_back(conn):
    conn.execute("""CREATE TABLE t (a int GENERATED ALWAYS AS IDENTITY, b serial,
                        c int GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1));
                    ALTER SEQUENCE t_b_seq RESTART 100""")
    stage(conn, ["a", "b", "c"], ["1", "7", "-7"])
    load(conn)
    assert value(conn, "INSERT INTO t DEFAULT VALUES RETURNING t::text") == "(2,100,-8)"


@pytest.mark.parametrize("type", ["json", "jsonb"])
def test_events_that_do_not_fit_are_mended_and_loaded_again(conn, type):
    conn.execute("CREATE TABLE t (id int, total numeric)")
    odd = [r'{"id": 4, "note": "\u0000"}'] * (type == "json")
    stage_events(conn, {"id": 1, "total": 2}, {"id": 2, "total": {"net": 3}}, "[1]", "null", *odd,
                 type=type)
    assert load(conn, max_rejected=1)[:3] == (1, 0, 3 + len(odd))
    conn.execute("""CREATE VIEW mended AS SELECT jsonb_set(p, '{total}', p #> '{total, net}') AS p
                    FROM (SELECT source_row -> 'payload' AS p FROM t_rejects
                        WHERE path = 'total') r""")
    assert load(conn, source="mended") == (1, 0, 0, [])
    assert printed(conn) == ["(1,2)", "(2,3)"]


def test_the_request_says_part_and_the_rest_is_inferred(conn):
    stage(conn, ["Zip", "Qty", "Net", "At"], ["10115", "?", " 5", "1767225600"])
    load(conn, requested={"nullIf": "?", "primaryKey": ["zip"], "fields": [
        field("zip", "text"), field("qty"), field("gross", "int", compute='"Net"::int * 2'),
        field("at", "timestamp", format="epoch_seconds")]})
    assert printed(conn) == ['(10115,,10,"2026-01-01 00:00:00")']


def test_a_column_policy_or_a_rescue_keeps_the_target_from_growing(conn):
    stage(conn, ["a", "b"], ["1", "2"])
    load(conn, requested={"fields": [field("a")],
                          "policies": {"columnMismatchPolicy": "ADD_REMOVE_COLUMNS"}})
    stage_events(conn, {"A": 3, "b": 4})
    load(conn, requested=[field("rest", "jsonb", rescue=True)])
    assert conn.execute("TABLE t").fetchall() == [(1, None), (3, {"payload": {"b": 4}})]


def test_the_sessions_policies_do_not_make_it_lossy(conn):
    conn.execute("""CREATE TABLE t (a date); SET reconcile.output_type_mismatch_policy = 'IGNORE';
                    SET reconcile.lossy_values = 'CAST'; SET search_path = public, pg_catalog""")
    stage_column(conn, "2026-01-05", "2026-01-05 10:00")
    assert load(conn)[:3] == (1, 0, 1)


def test_an_empty_source_creates_nothing_but_overwrites(conn):
    for fill in stage_column, stage_events:
        fill(conn)
        assert load(conn) == (0, 0, 0, []) and value(conn, "SELECT to_regclass('t')") is None
        conn.execute("CREATE TABLE t AS SELECT 1 AS a")
        assert load(conn, mode="OVERWRITE") == (0, 1, 0, [])
        conn.execute("DROP TABLE t")


def test_rows_outside_the_partition_are_rejected(conn):
    conn.execute("CREATE TABLE t AS SELECT unnest('{1, 2}'::int[]) AS a")
    stage_column(conn, "1", "1", "2")
    assert load(conn, mode="OVERWRITE", partition={"a": 1})[:3] == (2, 1, 1)
    assert load(conn, mode="IGNORE_IF_EXISTS") == (0, 0, 0, [])


def test_a_source_that_changes_between_its_two_readings_loses_nothing(conn):
    conn.execute("""CREATE TABLE t (id int); CREATE SEQUENCE s;
        CREATE VIEW growing AS SELECT jsonb_build_object('id', n) || CASE n WHEN 4 THEN '{"new": 1}'
            ELSE '{}'::jsonb END AS p FROM (SELECT nextval('s') n FROM generate_series(1, 2)) r;
        CREATE VIEW draining AS SELECT 1 AS id WHERE nextval('s') = 5""")
    assert load(conn, source="growing")[:3] == (1, 0, 1)
    with pytest.raises(psycopg.errors.SerializationFailure):
        load(conn, source="draining")


def test_a_join_counts_only_its_own_rows(conn):
    conn.execute("""CREATE TABLE t (a int); CREATE TABLE wanted AS SELECT unnest('{1,
                    y}'::text[]) AS a;
                    CREATE TABLE feed AS SELECT unnest('{1, x, y, z}'::text[]) AS a;
                    CREATE VIEW joined AS SELECT feed.a FROM feed JOIN wanted USING (a)""")
    assert load(conn, source="joined")[:3] == (1, 0, 1)
    assert value(conn, """SELECT skipped FROM reconcile.write_query('t',
        'SELECT feed.a FROM feed JOIN wanted USING (a)', 'APPEND', on_error => 'skip')""") == 1


def test_two_loads_that_widen_one_table_take_turns(db, conn, start):
    conn.execute("CREATE TABLE t (a smallint)")
    stage_column(conn, "40000")
    other = db.connect()
    with conn.transaction():
        load(conn)
        second = start(other, "SELECT written FROM reconcile.load('t', 'feed')")
        assert not second.ended
    second.result()
    assert printed(conn) == ["(40000)"] * 2


def test_mistakes_are_named(conn):
    conn.execute("CREATE TABLE t (a int); CREATE TABLE other (z int)")
    stage_column(conn, "1")

    def check(case):
        arguments, words = case
        with pytest.raises(psycopg.Error, match=words) as error:
            load(conn, **arguments)
        assert error.value.sqlstate != "XX000"

    for_each({words: (arguments, words) for arguments, words in [
        ({"target": "other"}, "no column in common"), ({"max_rejected": 10}, "from 0 to 1"),
        ({"latest_by": "a"}, "latest_by needs a primary key"), ({"latest_by": "b"}, "not a column"),
        ({"requested": {"nulIf": "x"}}, "nullIf"), ({"requested": {"policies": []}}, "policies")]},
             check)
    for call in "admit(true)", "set_aside(ROW(1), '{}')":
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
            conn.execute(f"SELECT reconcile.{call}")
