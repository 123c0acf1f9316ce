"""Reads, view replacements, builds and writes while another connection holds locks."""

import pytest
from psycopg import errors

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


def case(name, **parts):
    return pytest.param(parts, id=name)


def value(connection, query):
    return connection.execute(query).fetchone()[0]


# Each change leaves as many rows in v as there were, but an older snapshot sees none of them.
CHANGES = [
    case("swap", setup=f"{TABLE}; {VIEW}", change=SWAP),
    case("rewrite", setup=f"{TABLE}; {VIEW}", change=REWRITE),
]
INDIRECT_CHANGES = [
    case("drop and create", setup=f"{TABLE}; {VIEW}", change=f"DROP TABLE t; {TABLE}"),
    case("rewrite of a partitioned table", setup=f"{PARTITIONED}; {VIEW}", change=REWRITE),
    case("reload of one partition", setup=f"{PARTITIONED}; {VIEW}",
         change=f"TRUNCATE leaf; INSERT INTO leaf {FILL}"),
    case("reload under a plain view",
         setup=f"""{TABLE}; CREATE VIEW middle AS TABLE t;
                   SELECT reconcile.create_view('v', 'middle', {FIELDS})""",
         change=f"TRUNCATE t; INSERT INTO t {FILL}"),
    case("swap under two late-binding views",
         setup=f"""{TABLE}; SELECT reconcile.create_view('middle', 't', {FIELDS});
                   SELECT reconcile.create_view('v', 'middle', {FIELDS})""",
         change=SWAP),
    case("swap under a call WITH ORDINALITY",
         setup=f"""{TABLE}; CREATE VIEW v AS SELECT id FROM
                   ROWS FROM (reconcile.conform('t', {FIELDS}) AS (id bigint)) WITH ORDINALITY""",
         change=SWAP),
]

# Each of these statements takes its snapshot before it locks the source of a late-binding view.
CREATE_TABLE_AS = {"read": "CREATE TABLE copy AS TABLE v", "count": "SELECT count(*) FROM copy"}
READS = [
    case("CREATE TABLE AS", **CREATE_TABLE_AS),
    case("DECLARE", read="DECLARE c CURSOR WITH HOLD FOR SELECT count(*) FROM v", count="FETCH c"),
    case("REFRESH", before="CREATE MATERIALIZED VIEW copy AS TABLE v",
         read="REFRESH MATERIALIZED VIEW copy", count="SELECT count(*) FROM copy"),
    case("EXECUTE", before="PREPARE q AS SELECT count(*) FROM v; EXECUTE q", read="EXECUTE q"),
]


def read_during(db, start, source, read):
    """Begins the read while the change is uncommitted, and returns it after the commit."""
    db.conn.execute(source["setup"])
    reader = db.connect()
    if "before" in read:
        reader.execute(read["before"])
    with db.conn.transaction():
        db.conn.execute(source["change"])
        reading = start(reader, read["read"])
        assert not reading.ended
    return reader, reading


def assert_sees_the_rows_or_can_try_again(db, start, source, read):
    reader, reading = read_during(db, start, source, read)
    try:
        cursor = reading.result()
    except errors.SerializationFailure:
        cursor = reader.execute(read["read"])
    if "count" in read:
        cursor = reader.execute(read["count"])
    assert cursor.fetchone() == (ROWS,)


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("source", CHANGES)
def test_no_statement_finds_a_changed_source_empty(db, start, source, read):
    assert_sees_the_rows_or_can_try_again(db, start, source, read)


@pytest.mark.parametrize("source", INDIRECT_CHANGES)
def test_no_change_of_a_source_makes_it_look_empty(db, start, source):
    assert_sees_the_rows_or_can_try_again(db, start, source, CREATE_TABLE_AS)


@pytest.mark.parametrize("source", CHANGES)
def test_a_plain_select_sees_the_rows_at_once(db, start, source):
    _, reading = read_during(db, start, source, {"read": "SELECT count(*) FROM v"})
    assert reading.result().fetchone() == (ROWS,)


def test_a_read_that_only_had_to_wait_does_not_fail(db, start):
    source = {"setup": f"{TABLE}; {VIEW}", "change": "LOCK t; UPDATE t SET note = 'new'"}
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


@pytest.mark.parametrize("tables", [case("in the order of the build", first="a", second="b"),
                                    case("in the opposite order", first="b", second="a")])
def test_build_does_not_deadlock_a_reader_of_two_tables(db, conn, start, tables):
    conn.execute(f"""
        CREATE TABLE a AS SELECT 1 AS id; SELECT reconcile.register('a', {FIELDS});
        CREATE TABLE b AS SELECT 1 AS id; SELECT reconcile.register('b', {FIELDS});
        SET reconcile.lock_timeout = 0""")
    reader = db.connect()
    with reader.transaction():
        reader.execute(f"TABLE {tables['first']}")
        building = start(conn, "SELECT relation, action FROM reconcile.build() ORDER BY 1")
        assert not building.ended
        assert value(reader, f"TABLE {tables['second']}") == 1
    assert building.result().fetchall() == [("public.a", "migrated"), ("public.b", "migrated")]


@pytest.mark.parametrize("busy", ["branch", "leaf"])
def test_a_write_does_not_wait_to_analyze_a_partition(db, conn, start, busy):
    conn.execute(PARTITIONED)
    write = "SELECT written FROM reconcile.write_query('t', 'SELECT 0 AS id', 'APPEND')"
    analyzed = "SELECT EXISTS (SELECT FROM pg_stats WHERE tablename = 't')"
    other = db.connect()
    with other.transaction():
        # VACUUM and CREATE INDEX CONCURRENTLY hold this lock, which lets rows be written.
        other.execute(f"LOCK ONLY {busy} IN SHARE UPDATE EXCLUSIVE MODE")
        writing = start(conn, write)
        assert writing.ended
        assert writing.result().fetchone() == (1,)
    assert not value(conn, analyzed)
    conn.execute(write)
    assert value(conn, analyzed)
