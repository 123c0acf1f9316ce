"""Tests a conformed view over a table whose partitions live in two other clusters."""

import json
import re

import psycopg
import pytest

REQUEST = json.dumps([
    {"name": "id", "type": "bigint"},
    {"name": "area", "type": "text", "renamedFrom": "region"},
    {"name": "quantity", "type": "bigint"},
    {"name": "total", "type": "numeric(8,2)"},
    {"name": "label", "type": "text", "using": "upper(region)"},
    {"name": "code", "type": "text"},
    {"name": "note", "type": "text"}])
COLUMNS = "id bigint, region text, quantity int, total text, code int, unused text"


@pytest.fixture
def shards(conn, require, new_cluster, new_database):
    """A connection to each shard. Both have the ids 1 to 100, and neither has the extension."""
    require("postgres_fdw")
    conn.execute(f"""CREATE EXTENSION postgres_fdw;
                     CREATE TABLE orders ({COLUMNS}) PARTITION BY LIST (region)""")
    connections = {}
    for region in "eu", "us":
        cluster = new_cluster()
        connections[region] = new_database(cluster, "postgres", extension=False).conn
        connections[region].execute(f"""
            CREATE TABLE orders_{region} ({COLUMNS});
            INSERT INTO orders_{region} SELECT i, '{region}', i % 10, i || '.50', i
            FROM generate_series(1, 100) AS i""")
        conn.execute(f"""
            CREATE SERVER {region} FOREIGN DATA WRAPPER postgres_fdw
                OPTIONS (host '{cluster.host}', port '{cluster.port}', dbname 'postgres');
            CREATE USER MAPPING FOR CURRENT_USER SERVER {region};
            CREATE FOREIGN TABLE orders_{region} PARTITION OF orders FOR VALUES IN ('{region}')
                SERVER {region}""")
    conn.execute("SELECT reconcile.create_view('v', 'orders', %s)", [REQUEST])
    return connections


def fetched(conn, query):
    """For each shard that the query visits: the SQL sent to it, and the rows that came back."""
    def scans(node):
        if "Remote SQL" in node and node["Actual Loops"]:
            yield re.search(r"orders_(\w+)", node["Remote SQL"])[1], (
                node["Remote SQL"], node["Actual Rows"] + node.get("Rows Removed by Filter", 0))
        for child in node.get("Plans", ()):
            yield from scans(child)

    (plan,), = conn.execute(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) {query}").fetchone()
    return dict(scans(plan["Plan"]))


def counts(conn, query):
    return {shard: rows for shard, (_, rows) in fetched(conn, query).items()}


def test_reads_prune_shards_and_push_filters_down(db, conn, shards):
    # Pruning by a renamed column, in a connection's first statement
    lookup = "SELECT * FROM v WHERE area = 'eu' AND id = 7"
    (shard, (remote, rows)), = fetched(db.connect(), lookup).items()
    assert (shard, rows) == ("eu", 1)
    assert "unused" not in remote and "reconcile" not in remote
    assert conn.execute(lookup).fetchall() == [(7, "eu", 7, 7.5, "EU", "7", None)]

    assert counts(conn, "SELECT * FROM v WHERE id <= 3") == {"eu": 3, "us": 3}
    assert counts(conn, "SELECT * FROM v WHERE note = 'x'") == {}
    assert counts(conn, "SELECT * FROM v WHERE quantity = 3") == {"eu": 10, "us": 10}
    assert counts(conn, "SELECT * FROM v WHERE label = 'US'") == {"eu": 0, "us": 100}
    assert counts(conn, "SELECT * FROM v WHERE code = '7'") == {"eu": 1, "us": 1}
    assert counts(conn, "SELECT * FROM v WHERE code IN ('7', '8', '09')") == {"eu": 2, "us": 2}
    assert counts(conn, "SELECT * FROM v WHERE code < '11'") == {"eu": 100, "us": 100}
    ordered = fetched(conn, "SELECT id FROM v WHERE area = 'eu' ORDER BY quantity LIMIT 3")
    assert "ORDER BY quantity" in ordered["eu"][0]

    # A conversion that can fail runs here, on the rows that the other filters leave.
    parsed = "SELECT id FROM v WHERE area = 'us' AND id <= 20 AND total = 7.5"
    assert counts(conn, parsed) == {"us": 20}
    assert conn.execute(parsed).fetchall() == [(7,)]

    conn.execute("""SET plan_cache_mode = force_generic_plan;
                    PREPARE lookup AS SELECT * FROM v WHERE area = $1 AND id = $2""")
    assert counts(conn, "EXECUTE lookup('us', 7)") == {"us": 1}

    conn.execute("SET enable_partitionwise_aggregate = on")
    assert counts(conn, "SELECT area, max(id) FROM v GROUP BY area") == {"eu": 1, "us": 1}

    # A shard that is pruned is not asked at all.
    shards["us"].execute("DROP TABLE orders_us")
    assert db.connect().execute("SELECT count(*) FROM v WHERE area = 'eu'").fetchone() == (100,)


def test_writes_reach_the_shards(conn, shards):
    def write(call):
        result = conn.execute(f"SELECT * FROM reconcile.{call}").fetchone()
        return result, [shard.execute(f"SELECT count(*) FROM orders_{region}").fetchone()[0]
                        for region, shard in shards.items()]

    assert write("write('orders_eu', 'orders_eu', 'OVERWRITE')") == ((100, 100, 0), [100, 100])
    assert write("write('orders', 'orders', 'OVERWRITE')") == ((200, 200, 0), [100, 100])
    assert write("write('orders_us', 'orders_eu', 'IGNORE_IF_EXISTS')") == ((0, 0, 0), [100, 100])
    assert write("""write_query('orders', 'SELECT id FROM orders WHERE id < 3', 'OVERWRITE',
                                '{"region": "us"}')""") == ((4, 100, 0), [100, 4])
    assert write("""write_query('orders', $$SELECT unnest('{1,x}'::text[]) AS id, 'eu' AS region$$,
                                'APPEND', on_error => 'skip')""") == ((1, 0, 1), [101, 4])

    shards["us"].execute("ALTER TABLE orders_us ADD CHECK (id < 50)")
    with pytest.raises(psycopg.errors.CheckViolation):
        write("write_query('orders', 'SELECT id + 50 AS id, region FROM orders', 'OVERWRITE')")
    assert conn.execute("SELECT count(*), max(id) FROM orders").fetchone() == (105, 100)
