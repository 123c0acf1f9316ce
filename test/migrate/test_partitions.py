"""Tests that what a partition has of its own outlasts a migration of its parent."""

from collections import namedtuple

import pytest

from harness.cases import for_each
from migrate.support import catalog, steps

# The partition t_deep is two levels down, and its columns are in another order.
TABLES = """
    DROP SCHEMA public CASCADE; CREATE SCHEMA public;
    CREATE TYPE grade AS ENUM ('1', '2', '3', '4');
    CREATE TABLE t (part int NOT NULL, n {type} NOT NULL DEFAULT '1', extra int NOT NULL DEFAULT 0)
        PARTITION BY LIST (part);
    CREATE TABLE t_own PARTITION OF t (n DEFAULT '2') FOR VALUES IN (1);
    CREATE TABLE t_plain PARTITION OF t FOR VALUES IN (2);
    CREATE TABLE t_none PARTITION OF t FOR VALUES IN (3);
    ALTER TABLE t_none ALTER n DROP DEFAULT;
    CREATE TABLE t_middle PARTITION OF t (n DEFAULT '3') FOR VALUES IN (4) PARTITION BY LIST (part);
    CREATE TABLE t_deep (extra int NOT NULL, n {type} NOT NULL DEFAULT '4', part int NOT NULL);
    ALTER TABLE t_middle ATTACH PARTITION t_deep FOR VALUES IN (4);
    INSERT INTO t SELECT generate_series(1, 4), '1';

    CREATE UNIQUE INDEX by_n ON t ({index});
    ALTER TABLE t ADD CONSTRAINT key PRIMARY KEY ({key});
    DO $$
    DECLARE child record;
    BEGIN
        FOR child IN SELECT indexrelid::regclass AS index, indrelid::regclass AS tab, indisprimary
                     FROM pg_index WHERE indrelid::regclass::text ~ '^t_(own|middle|deep)$' LOOP
            EXECUTE format('COMMENT ON INDEX %s IS %L', child.index, 'about ' || child.tab);
            EXECUTE format('ALTER INDEX %s RENAME TO %s_%s', child.index, child.tab,
                           CASE WHEN child.indisprimary THEN 'main' ELSE 'lookup' END);
        END LOOP;
    END $$;
    ALTER TABLE t_own REPLICA IDENTITY USING INDEX t_own_lookup, CLUSTER ON t_own_main;
    ALTER TABLE t_deep REPLICA IDENTITY USING INDEX t_deep_main, CLUSTER ON t_deep_lookup;
    ALTER TABLE t_plain REPLICA IDENTITY FULL;
    COMMENT ON COLUMN t_own.n IS 'about a column';
    COMMENT ON CONSTRAINT t_own_main ON t_own IS 'about a key';

    CREATE UNIQUE INDEX t_none_alone ON t_none (n);
    COMMENT ON INDEX t_none_alone IS 'about an index of its own';
    ALTER TABLE t_none REPLICA IDENTITY USING INDEX t_none_alone, CLUSTER ON t_none_alone"""

# The indexes of t_plain and t_none that the server named may be named anew.
INDEXES = """
    SELECT concat_ws(' ', indrelid::regclass, indexrelid::regclass, 'identity:' || indisreplident,
                     'clustered:' || indisclustered, obj_description(indexrelid, 'pg_class'),
                     (SELECT obj_description(oid, 'pg_constraint') FROM pg_constraint
                      WHERE conindid = indexrelid))
    FROM pg_index WHERE indrelid::regclass::text ~ '^t_(own|middle|deep)$'
                        OR indexrelid::regclass::text = 't_none_alone'"""

Shape = namedtuple("Shape", "type index key", defaults=["int", "part, n", "n, part"])
Change = namedtuple("Change", "before after rewrites")

CHANGES = {
    "widened": Change(Shape("int"), Shape("bigint"), rewrites=True),
    "narrowed": Change(Shape("bigint"), Shape("smallint"), rewrites=True),
    "parsed": Change(Shape("text"), Shape("int"), rewrites=True),
    "made an enum": Change(Shape("text"), Shape("grade"), rewrites=True),
    "made text": Change(Shape("grade"), Shape("text"), rewrites=True),
    "lengthened": Change(Shape("varchar(5)"), Shape("varchar(9)"), rewrites=False),
    "index redefined": Change(Shape(), Shape(index="part, n, extra"), rewrites=False),
    "key redefined": Change(Shape(), Shape(key="n, part, extra"), rewrites=False),
    "widened with its index redefined": Change(
        Shape("int"), Shape("bigint", index="part, n, extra"), rewrites=True),
}


def by_migrate(db, document):
    steps.migrate(db.conn, document)


def by_script(db, document, online=False):
    script, = db.conn.execute("SELECT reconcile.plan_sql('t', %s::jsonb, 'STRICT', online => %s)",
                              [document, online]).fetchone()
    db.psql(f"SET search_path = '';\n{script}")


def online(db, document):
    by_script(db, document, online=True)


def create(conn, shape):
    conn.execute(TABLES.format(**shape._asdict()))


def state(conn):
    """A default is compared by its literal: a widened column may keep one of the narrower type."""
    defaults = conn.execute(r"""
        SELECT adrelid::regclass || ' defaults to ' || substring(pg_get_expr(adbin, adrelid), '\d')
        FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE attname = 'n'""").fetchall()
    columns = conn.execute("""
        SELECT concat_ws(' ', attrelid::regclass, format_type(atttypid, atttypmod), attnotnull,
                         col_description(attrelid, attnum))
        FROM pg_partition_tree('t') JOIN pg_attribute ON attrelid = relid AND attname = 'n'
        """).fetchall()
    return [*(line for line in catalog.definition(conn) if not line.startswith("column")),
            *(line for line, in defaults + columns + conn.execute(INDEXES).fetchall()),
            *catalog.rows(conn)]


@pytest.mark.parametrize("apply", [by_migrate, by_script, online])
def test_partitions_end_as_if_they_had_been_made_that_way(db, apply):
    def check(change):
        create(db.conn, change.after)
        expected = state(db.conn)
        document, = db.conn.execute("SELECT reconcile.schema_of('t')::text").fetchone()
        create(db.conn, change.before)
        apply(db, document)
        catalog.assert_same(state(db.conn), expected)
        assert steps.plan(db.conn, document) == []

    for_each({name: change for name, change in CHANGES.items()
              if not (change.rewrites and apply is online)}, check)


def test_a_published_partition_can_be_updated_after_an_evolving_write(conn):
    """The server refuses to update a published table that has lost its replica identity."""
    create(conn, Shape("int"))
    conn.execute("""CREATE PUBLICATION changes FOR TABLE t;
                    SELECT reconcile.write_query('t', 'SELECT 1 AS part, 3000000000 AS n', 'APPEND',
                                                 evolve => true)""")
    assert conn.execute("UPDATE t SET extra = 1").rowcount == 5


def test_an_inheritance_child_keeps_its_default(conn):
    conn.execute("""CREATE TABLE t (n text DEFAULT '1');
                    CREATE TABLE child (n text DEFAULT '2') INHERITS (t)""")
    steps.migrate(conn, '[{"name": "n", "type": "int", "default": 1}]')
    assert conn.execute("INSERT INTO child DEFAULT VALUES RETURNING n").fetchone() == (2,)


def test_a_partition_keeps_the_comment_on_its_copy_of_a_trigger(conn):
    conn.execute("""
        CREATE TABLE t (part int, n int) PARTITION BY LIST (part);
        CREATE TABLE child PARTITION OF t DEFAULT;
        CREATE TRIGGER watch BEFORE UPDATE OF n ON t FOR EACH ROW
            EXECUTE FUNCTION suppress_redundant_updates_trigger();
        COMMENT ON TRIGGER watch ON child IS 'its own'""")
    steps.migrate(conn, '[{"name": "part", "type": "int"}, {"name": "n", "type": "bigint"}]')
    assert conn.execute("SELECT obj_description(oid, 'pg_trigger') FROM pg_trigger"
                        " WHERE tgrelid = 'child'::regclass").fetchall() == [("its own",)]
