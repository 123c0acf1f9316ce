"""Tests that conditions on a converted key reach the stored column, and change no result."""

import json
import random
import re

import psycopg
import pytest

from harness.cases import for_each, seed_range
from harness.documents import field
from harness.queries import column, value

# For each column of the view: its stored type, its value in row i, and its type in the view.
KEYS = {
    "wide": ("int", "i", "bigint"), "number": ("int", "i", "numeric"),
    "scaled": ("smallint", "i", "numeric(12,2)"), "floating": ("int", "i", "float8"),
    "label": ("int", "i", "text"), "code": ("bigint", "i", "varchar(30)"),
    "narrow": ("bigint", "i", "int"), "ratio": ("real", "i / 10.0", "float8"),
    "token": ("uuid", "md5(i::text)", "text"), "parsed": ("text", "i", "int")}
FIELDS = json.dumps([field("id")] + [field(name, kind) for name, (_, _, kind) in KEYS.items()])
NUMBERS = ["5", "7", "0", "-1", "5.0", "5.5", "0.5", "40000", "5000000000", "1e30", "NULL",
           "5::int2", "7::bigint", "7::float8", "0.7::real", "0.7::float8", "'NaN'::numeric",
           "'-0'::float8", "'Infinity'::float8", "(SELECT 7)", "(SELECT 5.5)"]
TEXTS = ["'5'", "'7'", "'05'", "' 5'", "'+5'", "'-0'", "'0'", "'-1'", "'5.0'", "''", "'x'", "NULL",
         "'99999999999999999999'", "md5('5')", "md5('5')::uuid::text", "(SELECT '7'::text)",
         "upper(md5('7')::uuid::text)", "('5' COLLATE \"C\")"]


def create(conn, rows, partitioned=False):
    """The table t, the conformed view v, and the same view by hand. Some keys are NULL."""
    conn.execute(f"""
        CREATE TABLE t (id int, {", ".join(f"{name} {key[0]}" for name, key in KEYS.items())})
        {"PARTITION BY RANGE (wide)" if partitioned else ""}""")
    if partitioned:
        conn.execute("""CREATE TABLE low PARTITION OF t FOR VALUES FROM (-9) TO (6);
                        CREATE TABLE rest PARTITION OF t DEFAULT""")
    values = ", ".join(f"CASE WHEN i % 13 <> {n} THEN ({key[1]})::{key[0]} END"
                       for n, key in enumerate(KEYS.values(), 3))
    conn.execute(f"""
        INSERT INTO t SELECT i, {values} FROM generate_series(-2, {rows}) i;
        {"".join(f"CREATE INDEX ON t ({name});" for name in KEYS)}
        CREATE INDEX ON t (reconcile.parsed(parsed, NULL::int));
        CREATE VIEW by_hand AS
        SELECT id, {", ".join(f"{name}::{key[2]}" for name, key in KEYS.items())} FROM t;
        ANALYZE t; SET jit = off""")
    conn.execute("SELECT reconcile.create_view('v', 't', %s)", [FIELDS])


def plan(conn, query):
    return "\n".join(column(conn, f"EXPLAIN (COSTS OFF) {query}"))


def is_text(name):
    return KEYS[name][2] in ("text", "varchar(30)")


def peer_of(rng, name):
    return rng.choice([other for other in KEYS if is_text(other) == is_text(name)])


def condition(rng, aliases, depth=2):
    if depth > 0 and rng.random() < 0.4:
        one, other = (condition(rng, aliases, depth - 1) for _ in range(2))
        return rng.choice([f"({one} AND {other})", f"({one} OR {other})", f"({one} OR {other})",
                           f"NOT ({one})", f"({one}) IS NULL", f"({one}) IS NOT TRUE"])
    name = rng.choice(list(KEYS))
    key = f"{rng.choice(aliases)}.{name}"
    pool = TEXTS if is_text(name) else NUMBERS
    operator = rng.choice(["=", "=", "=", "<>", "<", "<=", ">", ">="])
    plain = [item for item in pool if "SELECT" not in item]
    items = rng.choices(rng.choice([plain[:4], plain[:11], plain]), k=rng.choice([2, 12]))
    negation = rng.choice(["", "", "NOT"])
    return rng.choice([
        f"{key} {operator} {rng.choice(pool)}", f"{rng.choice(pool)} {operator} {key}",
        f"{key} {operator} {rng.choice(aliases)}.{peer_of(rng, name)}",
        f"{key} {negation} IN ({', '.join(items)})", f"{key} IS {negation} NULL",
        f"{key} {negation} IN (SELECT z.{peer_of(rng, name)} FROM @ z WHERE z.id < 8)"])


def random_query(rng):
    """A query of the view @, whose rows have one order."""
    name, other = rng.choices(list(KEYS), k=2)
    peer = peer_of(rng, name)
    order = f"a.{name} {rng.choice(['', 'DESC'])} {rng.choice(['', 'NULLS FIRST', 'NULLS LAST'])}"
    one, two = condition(rng, "a"), condition(rng, "ab")
    join = rng.choice(["", "LEFT", "RIGHT", "FULL"])
    return rng.choice([
        f"SELECT a.id, a.{name} FROM @ a WHERE {one} ORDER BY {order}, a.id LIMIT 25",
        f"""SELECT a.id, b.id FROM @ a {join} JOIN @ b ON a.{name} = b.{peer} AND
            {condition(rng, 'ab')} WHERE {rng.choice([two, 'true'])} ORDER BY {order}, 1, 2""",
        f"""SELECT a.id, b.id FROM @ a {join} JOIN @ b ON a.{name} = b.{peer}
            WHERE {rng.choice([f'b.{peer} IS NULL', one])} ORDER BY 1, 2""",
        f"""SELECT id FROM @ a WHERE {rng.choice(['', 'NOT'])} EXISTS
            (SELECT FROM @ b WHERE a.{name} = b.{peer} AND {two}) ORDER BY 1""",
        f"SELECT min({name}), max({name}) FROM @ a WHERE {one}",
        f"SELECT a.{name}, count(*) FROM @ a WHERE {one} GROUP BY 1 ORDER BY {order}",
        f"SELECT DISTINCT a.{name} FROM @ a WHERE {one} ORDER BY {order}",
        f"""SELECT id, {other} FROM (SELECT * FROM @ UNION ALL SELECT * FROM @) a WHERE {one}
            ORDER BY {order}, 1""",
        f"""SELECT * FROM (SELECT id, {name} FROM @ a ORDER BY {order}, id LIMIT 9) a
            FULL JOIN (SELECT {peer} FROM @ a WHERE {one} ORDER BY 1) b ON a.{name} = b.{peer}
            ORDER BY 1, 3"""])


@pytest.mark.parametrize("partitioned", [False, True])
def test_random_queries_give_the_hand_written_views_rows(conn, partitioned):
    create(conn, 30, partitioned)
    indexed = 0
    for seed in seed_range(300):
        rng = random.Random(f"{seed} {partitioned}")
        query = random_query(rng)
        conn.execute("".join(f"SET enable_{method} = {rng.random() < 0.6};" for method in
                             ["seqscan", "hashjoin", "mergejoin", "nestloop", "sort"]))
        expected = conn.execute(query.replace("@", "by_hand")).fetchall()
        assert conn.execute(query.replace("@", "v")).fetchall() == expected, (seed, query)
        indexed += "Index Cond" in plan(conn, query.replace("@", "v"))
    assert indexed > len(seed_range(300)) // 10


def test_lookups_joins_and_order_use_the_index(conn):
    create(conn, 5000)
    conn.execute("""
        CREATE TABLE few AS SELECT i::bigint AS n, i::numeric AS d, i::text AS s
        FROM generate_series(1, 3) i; ANALYZE few; SET plan_cache_mode = force_generic_plan;
        PREPARE by_label(text) AS SELECT id FROM v WHERE label = $1""")
    conn.execute("SELECT reconcile.create_view('early', 't', %s, late_binding => false)", [FIELDS])
    queries = [f"SELECT id FROM v WHERE {test}" for test in [
        "wide = 5", "wide BETWEEN 5 AND 9", "wide = 5000000000", "number = 5", "number < 5",
        "scaled = 5.00", "floating = 5", "label = '5'", "'5' = code", "narrow = 5", "ratio = 0.5",
        "token = md5('5')::uuid::text", "parsed = 5", "parsed < 5", "label = '5' OR wide = 7",
        f"wide IN ({', '.join(map(str, range(20)))})", "label IN ('1', '02')",
        "wide = ANY (ARRAY(SELECT n FROM few))"]]
    queries += [f"SELECT id FROM few JOIN v ON {test}"
                for test in ["wide = n", "number = d", "s = label", "parsed = n"]]
    queries += [f"SELECT id FROM v ORDER BY {key} LIMIT 3"
                for key in ["wide", "number DESC", "narrow", "parsed"]]

    def check(query):
        text = plan(conn, query)
        assert not re.search(r"Seq Scan on t|Sort Key: (?!few)", text), text

    for_each({query: query for query in queries + [
        "EXECUTE by_label('5')", "SELECT id FROM early WHERE parsed = 5"]}, check)


def test_a_long_list_finds_its_rows_when_it_is_hashed(conn):
    create(conn, 600)
    conn.execute("SET enable_indexscan = off; SET enable_bitmapscan = off")
    items = ", ".join(f"'{i}'" for i in range(-2, 500))
    for name in "wide", "number", "label":
        own, expected = (value(conn, f"SELECT count(*) FROM {view} WHERE {name} IN ({items})")
                         for view in ("v", "by_hand"))
        assert own == expected > 400


def test_partitions_are_pruned_and_statistics_are_used(conn):
    create(conn, 5000, partitioned=True)
    assert "rest" not in plan(conn, "SELECT id FROM v WHERE wide = 1")
    estimate = value(conn, "EXPLAIN (FORMAT JSON) SELECT id FROM v WHERE number > 4900")
    assert 70 < estimate[0]["Plan"]["Plan Rows"] < 120


def test_an_index_on_the_cast_is_still_used(conn):
    conn.execute("""
        CREATE TABLE t AS SELECT generate_series(1, 5000) AS id;
        CREATE INDEX on_cast ON t ((id::bigint)); ANALYZE t;
        SELECT reconcile.create_view('v', 't', '[{"name": "id", "type": "bigint"}]')""")
    assert "on_cast" in plan(conn, "SELECT * FROM v WHERE id = 5")


@pytest.mark.parametrize("on_error", ["null", "skip"])
def test_bad_values_stay_null_or_skipped_under_an_index(conn, on_error):
    conn.execute("""
        CREATE TABLE t (big bigint, word text);
        INSERT INTO t VALUES (1, '1'), (5000000000, 'x'), (NULL, NULL), (2, '-1'), (3, ' 3 '),
                             (4, '');
        CREATE INDEX ON t (big); CREATE INDEX ON t (reconcile.parsed(word, NULL::int));
        SET enable_seqscan = off""")
    for null_if in ["n/a"], ["-1"]:
        conn.execute("SELECT reconcile.create_view('v', 't', %s, on_error => %s)",
                     [json.dumps([field("big"), field("word", nullIf=null_if)]), on_error])
        conn.execute("DROP TABLE IF EXISTS copied; CREATE TABLE copied AS TABLE v")
        for rest in [f"WHERE {name} {test} ORDER BY {name} NULLS FIRST, big, word"
                     for name in ("big", "word")
                     for test in ("> 1", "< 2", "= 5000000000", "IS NULL", "IS NOT NULL", "<> 1")]:
            assert (conn.execute(f"SELECT * FROM v {rest}").fetchall() ==
                    conn.execute(f"SELECT * FROM copied {rest}").fetchall()), (null_if, rest)


def test_parsed_reads_only_what_no_setting_changes(conn):
    assert conn.execute("""
        SELECT reconcile.parsed(' 7', NULL::int), reconcile.parsed('x', NULL::int),
               reconcile.parsed('1.239', NULL::numeric(4,2))::text
        """).fetchone() == (7, None, "1.24")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="cannot give type date"):
        conn.execute("SELECT reconcile.parsed('1/2/2020', NULL::date)")


def test_casts_of_the_users_own_keep_their_meaning(conn):
    conn.execute("""
        CREATE TABLE t (id int, small smallint, ratio real, word text);
        INSERT INTO t VALUES (0, 0, 0, '1'), (9, -1, '-0', '-1'), (10, 1, 1, '2');
        CREATE INDEX ON t (reconcile.parsed(word, id)); CREATE INDEX ON t (reconcile.parsed(word,
            NULL::int));
        CREATE VIEW by_hand AS SELECT id::text, small::int, ratio::text, word::int FROM t""")
    conn.execute("SELECT reconcile.create_view('v', 't', %s)", [json.dumps([
        field("id", "text"), field("small"), field("ratio", "text", compute="ratio::text"),
        field("word")])])
    for query in ["SELECT a.id, b.id FROM @ a JOIN @ b USING (ratio) ORDER BY 1, 2",
                  "SELECT a.id, b.id FROM @ a, @ b WHERE a.id::bpchar < b.id::bpchar ORDER BY 1, 2",
                  "SELECT id FROM @ ORDER BY small::oid", "SELECT id FROM @ ORDER BY word::oid",
                  "SELECT id FROM @ WHERE word = 1"]:
        assert conn.execute(query.replace("@", "v")).fetchall() == conn.execute(
            query.replace("@", "by_hand")).fetchall(), query
    assert "::bigint" in plan(conn, "SELECT FROM t, v WHERE t.id::bigint = 5")


def test_a_predicate_or_partition_key_with_the_cast_still_serves(conn):
    conn.execute("""
        CREATE TABLE t AS SELECT i AS id, i AS n FROM generate_series(1, 5000) i;
        CREATE INDEX partial ON t (n) WHERE id::bigint > 4990;
        CREATE TABLE wide (id bigint); CREATE TABLE split (id int) PARTITION BY LIST ((id::text));
        CREATE TABLE one PARTITION OF split FOR VALUES IN ('1'); CREATE TABLE rest PARTITION
            OF split DEFAULT;
        SELECT reconcile.create_union_view('u', '{t, wide}'),
               reconcile.create_view('v', 'split', '[{"name": "id", "type": "text"}]')""")
    conn.execute("VACUUM ANALYZE t")
    assert "partial" in plan(conn, "SELECT count(n) FROM u WHERE id > 4990")
    assert "rest" not in plan(conn, "SELECT * FROM v WHERE id = '1'")


def test_a_join_on_text_looks_up_from_the_side_that_is_filtered(conn):
    create(conn, 5000)
    conn.execute("""CREATE TABLE other AS SELECT i::text AS s, i AS n FROM generate_series(1,
                    4000) i;
                    CREATE INDEX ON other (s); CREATE INDEX ON other (n); ANALYZE other""")
    for condition in "n = 7", "wide = 7":
        assert "Seq Scan" not in plan(conn,
                                      f"SELECT id FROM v JOIN other ON s = label WHERE {condition}")


def test_a_branch_of_a_union_runs_no_leaky_condition_before_its_row_policy(db, conn):
    reader = db.create_role("reader")
    conn.execute("""
        CREATE TABLE t (id int, n numeric, ok boolean); CREATE INDEX ON t (id); CREATE INDEX
            ON t (n);
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (ok); CREATE
            TABLE wide (id bigint);
        SELECT reconcile.create_union_view('u', '{t, wide}'); GRANT SELECT ON t, wide, u
            TO reader""")
    reader.execute("SET enable_seqscan = off")
    assert "Index Cond: (n" not in plan(reader, "SELECT * FROM u WHERE id = 5 OR n = 7")
