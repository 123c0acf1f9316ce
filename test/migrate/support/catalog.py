"""A table's definition and rows, read without the extension."""

import re
from collections import Counter

from psycopg import sql

# What belongs to a partition has names of the server's choosing, and so has a sequence.
# A column that stops being serial still owns its sequence, which is then left out.
DEFINITION = r"""
WITH rel AS (
    SELECT oid, relname, relkind, relispartition, relacl, reloptions, relreplident FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v', 'm'))
SELECT concat_ws(' ', 'relation', relname, relkind, relacl, reloptions, relreplident,
                 pg_get_partkeydef(oid), obj_description(oid, 'pg_class'), pg_get_viewdef(oid))
FROM rel
UNION ALL
SELECT concat_ws(' ', 'column', relname, attname, format_type(atttypid, atttypmod),
                 nullif(attcollation, 0)::regcollation, CASE WHEN attnotnull THEN 'NOT NULL' END,
                 'identity:' || attidentity::text, 'generated:' || attgenerated::text,
                 regexp_replace(pg_get_expr(adbin, adrelid), 'nextval\(.*_seq.*\)', 'nextval'),
                 col_description(rel.oid, attnum),
                 (SELECT (seqtypid::regtype, seqstart, seqincrement, seqmin, seqmax, seqcache,
                          seqcycle)::text
                  FROM pg_depend JOIN pg_sequence ON seqrelid = objid
                  WHERE refclassid = 'pg_class'::regclass AND refobjid = rel.oid
                        AND refobjsubid = attnum AND classid = 'pg_class'::regclass
                        AND (attidentity <> '' OR pg_get_expr(adbin, adrelid) ~ '^nextval')))
FROM rel JOIN pg_attribute ON attrelid = rel.oid AND attnum > 0 AND NOT attisdropped
     LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
UNION ALL
SELECT concat_ws(' ', 'constraint', relname,
                 CASE WHEN NOT relispartition AND conparentid = 0 THEN conname END,
                 pg_get_constraintdef(c.oid, true), 'local:' || conislocal)
FROM rel JOIN pg_constraint c ON conrelid = rel.oid AND (contype <> 'n' OR NOT convalidated)
UNION ALL
SELECT concat_ws(' ', 'index', relname, CASE WHEN NOT relispartition THEN indexrelid::regclass END,
                 'unique:' || indisunique, 'valid:' || indisvalid,
                 substring(pg_get_indexdef(indexrelid) FROM 'USING .*'))
FROM rel JOIN pg_index ON indrelid = rel.oid
UNION ALL
SELECT concat_ws(' ', 'trigger', pg_get_triggerdef(t.oid), tgenabled)
FROM rel JOIN pg_trigger t ON tgrelid = rel.oid AND NOT tgisinternal
UNION ALL
SELECT concat_ws(' ', 'policy', relname, polname, pg_get_expr(polqual, polrelid))
FROM rel JOIN pg_policy ON polrelid = rel.oid
UNION ALL
SELECT pg_get_ruledef(oid) FROM pg_rewrite
WHERE ev_class IN (SELECT oid FROM rel) AND ev_type <> '1'
UNION ALL
SELECT 'statistics ' || stxname FROM pg_statistic_ext
UNION ALL
SELECT 'sequence without a column ' || relname FROM pg_class
WHERE relnamespace = 'public'::regnamespace AND relkind = 'S'
      AND oid NOT IN (SELECT objid FROM pg_depend WHERE refobjsubid > 0)"""

# The cast of an IN list moves from the array to its elements when it is printed and parsed again.
MOVING_CAST = re.compile(r"(?<=\])::(text|inet)\[\]|(?<=varying)::text|(?<=cidr)::inet")


def definition(conn):
    """Sorted lines that describe every relation in public, column order aside."""
    return sorted(MOVING_CAST.sub("", line) for line, in conn.execute(DEFINITION))


def rows(conn, columns=None):
    """The sorted rows of t, as text: these columns, or all."""
    picked = sql.SQL("t.*") if columns is None else sql.SQL(", ").join(map(sql.Identifier, columns))
    return sorted(row for row, in conn.execute(
        sql.SQL("SELECT ROW({})::text FROM t").format(picked)))


def assert_same(actual, expected):
    """Compares two lists of lines, and shows only those that differ."""
    actual, expected = Counter(actual), Counter(expected)
    assert actual == expected, "\n".join(["not as expected:",
                                          *(f"  unwanted: {line}" for line in actual - expected),
                                          *(f"  missing:  {line}" for line in expected - actual)])
