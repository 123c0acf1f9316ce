"""Tests migrations of the features that only some server versions have."""

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness.documents import field
from harness.queries import value


def needs(major):
    @pytest.fixture
    def server(db):
        if db.conn.info.server_version < major * 10000:
            pytest.skip(f"needs PostgreSQL {major}")
        return db
    return server


pg17 = needs(17)
pg18 = needs(18)


def migrate(db, fields, policy="STRICT", online=False, table="t", **keys):
    """Returns whether there was anything to do. Afterwards there must be nothing."""
    arguments = (table, Jsonb({"fields": fields, **keys}), policy)
    if online:
        steps = value(db.conn, "SELECT reconcile.plan_sql(%s::text, %s, %s, online => true)",
                      *arguments)
        db.psql(steps)
    else:
        steps = value(db.conn, "SELECT count(*) FROM reconcile.migrate(%s::text, %s, %s)",
                      *arguments)
    assert value(db.conn, "SELECT reconcile.matches(%s::text, %s, %s)", *arguments)
    return bool(steps)


def constraints(db, table="t"):
    return value(db.conn, """
        SELECT array_agg(pg_get_constraintdef(oid) ORDER BY contype, conkey)
        FROM pg_constraint WHERE conrelid = %s::regclass""", table)


def assert_copies(db):
    document = value(db.conn, "SELECT reconcile.schema_of('t')")
    assert not migrate(db, **document)
    assert migrate(db, table="copy", **document)
    assert constraints(db, "copy") == constraints(db)


def test_identity_of_a_partitioned_table(pg17):
    pg17.conn.execute("""
        CREATE TABLE t (id serial, z int) PARTITION BY LIST (z);
        CREATE TABLE t1 PARTITION OF t DEFAULT; INSERT INTO t (z) VALUES (1)""")
    migrate(pg17, [field("id", "bigint", identity="always"), field("z")])
    assert value(pg17.conn, "INSERT INTO t1 (z) VALUES (1) RETURNING id") == 2
    assert value(pg17.conn, "SELECT reconcile.matches('t1', reconcile.schema_of('t1'), 'STRICT')")


def test_maintain_privilege_is_kept(pg17):
    pg17.conn.execute("""
        CREATE TABLE t (a int); CREATE MATERIALIZED VIEW v AS TABLE t;
        GRANT MAINTAIN ON v TO PUBLIC""")
    migrate(pg17, [field("a", "bigint")])
    assert value(pg17.conn, "SELECT has_table_privilege('public', 'v', 'MAINTAIN')")


def test_virtual_column_is_refused_before_18(db):
    if db.conn.info.server_version >= 180000:
        pytest.skip("needs a server without virtual columns")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match='"g"'):
        migrate(db, [field("a"), field("g", generated="a", virtual=True)])


def test_virtual_column(pg18):
    pg18.conn.execute("CREATE TABLE t AS SELECT 1 AS a")
    file = "SELECT pg_relation_filenode('t')"
    state = """SELECT attgenerated::text || (SELECT g FROM t)
               FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'g'"""
    before = value(pg18.conn, file)
    migrate(pg18, [field("a"), field("g", generated="a + 1", virtual=True)], online=True)
    assert (value(pg18.conn, state), value(pg18.conn, file)) == ("v2", before)
    assert_copies(pg18)

    migrate(pg18, [field("a", "bigint"), field("g", "bigint", generated="a + 2", virtual=True)])
    assert value(pg18.conn, state) == "v3"
    assert not migrate(pg18, [field("g", "bigint", generated="a + 2")], "RELAXED")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match='"g"'):
        migrate(pg18, [field("a", "bigint"), field("g", "bigint")])
    migrate(pg18, [field("a", "bigint"), field("g", "bigint", generated="a + 2")])
    assert value(pg18.conn, state) == "s3"


def test_virtual_column_changes_type_and_is_dropped_without_consent(pg18):
    pg18.conn.execute("""
        CREATE TABLE t (a int, g int GENERATED ALWAYS AS (a + 1) CHECK (g > 0));
        INSERT INTO t VALUES (1)""")
    migrate(pg18, [field("g", "bigint")], "RELAXED")
    assert value(pg18.conn, "SELECT pg_typeof(g) || ' ' || g FROM t") == "bigint 2"
    migrate(pg18, [field("a")])
    assert value(pg18.conn, "SELECT t::text FROM t") == "(1)"


@pytest.mark.parametrize("online", [False, True])
def test_unvalidated_not_null(pg18, online):
    pg18.conn.execute("CREATE TABLE t AS SELECT NULL::int AS a;"
                      "ALTER TABLE t ADD CONSTRAINT filled NOT NULL a NOT VALID")
    fields = [field("a", nullable=False)]
    assert value(pg18.conn, "SELECT reconcile.matches('t', reconcile.schema_of('t'), 'STRICT')")
    assert value(pg18.conn, "SELECT rows FROM reconcile.preflight('t', %s, 'STRICT')",
                 Jsonb(fields)) == 1
    with pytest.raises(psycopg.errors.NotNullViolation):
        migrate(pg18, fields)
    pg18.conn.execute("UPDATE t SET a = 1")
    assert migrate(pg18, fields, online=online)
    assert constraints(pg18) == ["NOT NULL a"]


def test_unvalidated_not_null_does_not_hold_nullable_rows(pg18):
    pg18.conn.execute("CREATE TABLE t (a int); ALTER TABLE t ADD NOT NULL a NOT VALID")
    migrate(pg18, [field("a", nullable=True)])
    assert value(pg18.conn, "INSERT INTO t VALUES (NULL) RETURNING a") is None


def test_not_null_constraints_are_not_extra_and_keep_their_names(pg18):
    pg18.conn.execute("""CREATE TABLE t (a int CONSTRAINT has_a NOT NULL,
        g int GENERATED ALWAYS AS (a) STORED)""")
    fields = [field("a", nullable=False), field("g", generated="a")]
    assert not migrate(pg18, fields, constraints=[])
    assert migrate(pg18, [field("a", "bigint")], "RELAXED")
    assert value(pg18.conn, "SELECT array_agg(conname::text ORDER BY conname) FROM pg_constraint"
                 " WHERE conrelid = 't'::regclass") == ["has_a"]


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("definition", ["CHECK ((a > 1))", "FOREIGN KEY (a) REFERENCES o(id)"])
def test_not_enforced(pg18, definition, online):
    pg18.conn.execute("CREATE TABLE o AS SELECT 2 AS id; ALTER TABLE o ADD PRIMARY KEY (id);"
                      "CREATE TABLE t AS SELECT 1 AS a")

    def request(text):
        return migrate(pg18, [field("a")], online=online,
                       constraints=[{"name": "c", "definition": text}])

    assert request(f"{definition} not enforced")
    assert constraints(pg18) == [f"{definition} NOT ENFORCED"]
    assert_copies(pg18)
    pg18.conn.execute("UPDATE t SET a = 2")
    assert request(definition)
    assert constraints(pg18) == [definition]
    assert request(f"{definition} NOT ENFORCED")


@pytest.mark.parametrize("online", [False, True])
def test_temporal_keys(pg18, online):
    pg18.conn.execute("""
        CREATE TABLE t (id int4range, parent int4range, during daterange);
        INSERT INTO t VALUES ('[1,1]', NULL, '[2030-01-01,)')""")
    fields = [field("id", "int4range"), field("parent", "int4range"), field("during", "daterange")]
    key = "PRIMARY KEY (id, during WITHOUT OVERLAPS)"
    reference = "FOREIGN KEY (parent, PERIOD during) REFERENCES t(id, PERIOD during)"
    migrate(pg18, fields, online=online, constraints=[{"definition": reference}],
            primaryKey={"columns": ["id", "during"], "definition": key})
    assert constraints(pg18) == [reference, "NOT NULL id", "NOT NULL during", key]
    assert_copies(pg18)
    assert not value(pg18.conn, "SELECT reconcile.matches('t', %s)",
                     Jsonb({"fields": fields, "primaryKey": ["id", "during"]}))
