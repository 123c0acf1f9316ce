"""Tests reads and view replacements while another connection changes or locks their source."""

from typing import NamedTuple

import pytest
from psycopg import errors

from harness.cases import each_case
from harness.queries import value

ROWS = 1000
FIELDS = """'[{"name": "id", "type": "bigint"}]'"""
FILL = f"SELECT generate_series(1, {ROWS})"

TABLE = f"CREATE TABLE t (id integer, note text); INSERT INTO t {FILL}"
PARTITIONED = f"""
    CREATE TABLE t (id integer, note text) PARTITION BY RANGE (id);
    CREATE TABLE branch PARTITION OF t DEFAULT PARTITION BY RANGE (id);
    CREATE TABLE leaf PARTITION OF branch DEFAULT;
    INSERT INTO t {FILL}"""
VIEW = f"SELECT reconcile.create_view('v', 't', {FIELDS})"

SWAP = f"""
    CREATE TABLE new (id integer, note text); INSERT INTO new {FILL};
    ALTER TABLE t RENAME TO old; ALTER TABLE new RENAME TO t"""
REWRITE = "ALTER TABLE t ALTER note TYPE integer USING 0"


class Source(NamedTuple):
    """The setup makes the view v, and the change is made to the tables under it."""

    setup: str
    change: str


# Each change leaves as many rows in v as there were, but an older snapshot sees none of them.
CHANGES = {
    "swap": Source(setup=f"{TABLE}; {VIEW}", change=SWAP),
    "rewrite": Source(setup=f"{TABLE}; {VIEW}", change=REWRITE),
}
INDIRECT_CHANGES = {
    "drop and create": Source(setup=f"{TABLE}; {VIEW}", change=f"DROP TABLE t; {TABLE}"),
    "rewrite of a partitioned table": Source(setup=f"{PARTITIONED}; {VIEW}", change=REWRITE),
    "reload of one partition": Source(
        setup=f"{PARTITIONED}; {VIEW}", change=f"TRUNCATE leaf; INSERT INTO leaf {FILL}"),
    "reload under a plain view": Source(
        setup=f"""{TABLE}; CREATE VIEW middle AS TABLE t;
                  SELECT reconcile.create_view('v', 'middle', {FIELDS})""",
        change=f"TRUNCATE t; INSERT INTO t {FILL}"),
    "swap under two late-binding views": Source(
        setup=f"""{TABLE}; SELECT reconcile.create_view('middle', 't', {FIELDS});
                  SELECT reconcile.create_view('v', 'middle', {FIELDS})""",
        change=SWAP),
    "swap under a call WITH ORDINALITY": Source(
        setup=f"""{TABLE}; CREATE VIEW v AS SELECT id FROM
                  ROWS FROM (reconcile.conform('t', {FIELDS}) AS (id bigint)) WITH ORDINALITY""",
        change=SWAP),
}


class Read(NamedTuple):
    """A statement that reads v. Either it or count_query returns the number of rows."""

    statement: str
    before: str | None = None
    count_query: str | None = None


# Each of these statements takes its snapshot before it locks the source of a late-binding view.
CREATE_TABLE_AS = Read("CREATE TABLE copy AS TABLE v", count_query="SELECT count(*) FROM copy")
READS = {
    "CREATE TABLE AS": CREATE_TABLE_AS,
    "DECLARE": Read("DECLARE c CURSOR WITH HOLD FOR SELECT count(*) FROM v", count_query="FETCH c"),
    "REFRESH": Read(
        "REFRESH MATERIALIZED VIEW copy", before="CREATE MATERIALIZED VIEW copy AS TABLE v",
        count_query="SELECT count(*) FROM copy"),
    "EXECUTE": Read("EXECUTE q", before="PREPARE q AS SELECT count(*) FROM v; EXECUTE q"),
}


def read_during(db, start, source, read):
    """Begins the read while the change is uncommitted, and returns it after the commit."""
    db.conn.execute(source.setup)
    reader = db.connect()
    if read.before:
        reader.execute(read.before)
    with db.conn.transaction():
        db.conn.execute(source.change)
        reading = start(reader, read.statement)
        assert not reading.ended
    return reader, reading


def assert_sees_the_rows_or_can_try_again(db, start, source, read):
    reader, reading = read_during(db, start, source, read)
    try:
        cursor = reading.result()
    except errors.SerializationFailure:
        cursor = reader.execute(read.statement)
    if read.count_query:
        cursor = reader.execute(read.count_query)
    assert cursor.fetchone() == (ROWS,)


@pytest.mark.parametrize("read", READS.values(), ids=READS)
@each_case(CHANGES)
def test_no_statement_finds_a_changed_source_empty(db, start, case, read):
    assert_sees_the_rows_or_can_try_again(db, start, case, read)


@each_case(INDIRECT_CHANGES)
def test_no_change_of_a_source_makes_it_look_empty(db, start, case):
    assert_sees_the_rows_or_can_try_again(db, start, case, CREATE_TABLE_AS)


@each_case(CHANGES)
def test_a_plain_select_sees_the_rows_at_once(db, start, case):
    _, reading = read_during(db, start, case, Read("SELECT count(*) FROM v"))
    assert reading.result().fetchone() == (ROWS,)


def test_a_read_that_only_had_to_wait_does_not_fail(db, start):
    source = Source(setup=f"{TABLE}; {VIEW}", change="LOCK t; UPDATE t SET note = 'new'")
    _, reading = read_during(db, start, source, CREATE_TABLE_AS)
    assert reading.result().rowcount == ROWS


def test_create_view_does_not_deadlock_a_reader_of_a_view_on_top(db, conn, start):
    conn.execute(f"{TABLE}; {VIEW}; CREATE VIEW top AS TABLE v; SET reconcile.lock_timeout = 0")
    reader = db.connect()
    with reader.transaction():
        # A query locks top first and v next. Defining a view stops between the two.
        reader.execute("CREATE TEMP VIEW pause AS TABLE top; DROP VIEW pause")
        replacing = start(conn, """
            SELECT reconcile.create_view('v', 't', '[{"name": "id", "type": "text"}]')""")
        assert not replacing.ended
        assert value(reader, "SELECT count(*) FROM top") == ROWS
    replacing.result()
    assert value(reader, "SELECT min(id) FROM top") == "1"
