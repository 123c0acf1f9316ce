"""Tests that a logical subscriber's table is altered but never replaced, and still gets rows."""

import json

import pytest
from psycopg import errors

ID = {"name": "id", "type": "bigint"}


def test_a_subscribed_table_is_altered_but_never_replaced(replication):
    publisher, subscriber = replication.publisher.conn, replication.subscriber.conn
    for connection in (publisher, subscriber):
        connection.execute("""
            CREATE TABLE orders (id integer);
            CREATE TABLE events (id integer) PARTITION BY RANGE (id);
            CREATE TABLE other_events PARTITION OF events DEFAULT""")
    replication.subscribe("feed")

    wider = json.dumps([ID])
    partitioned = json.dumps({"fields": [ID], "partitionBy": "HASH (id)"})
    for function in ("migrate", "plan"):
        for arguments in (
                {"table": "orders", "request": wider, "strategy": "REPLACE"},
                {"table": "orders", "request": partitioned, "strategy": "ALTER_REPLACE"},
                {"table": "events", "request": wider, "strategy": "REPLACE"}):
            with pytest.raises(errors.DependentObjectsStillExist) as refusal:
                subscriber.execute(
                    f"SELECT reconcile.{function}(%(table)s, %(request)s, 'STRICT', %(strategy)s)",
                    arguments)
            assert "feed" in str(refusal.value)

    subscriber.execute("SELECT reconcile.migrate('orders', %s)", [wider])
    publisher.execute("INSERT INTO events VALUES (2); INSERT INTO orders VALUES (1)")
    replication.wait_for_rows("TABLE orders")
    assert subscriber.execute(
        "SELECT pg_typeof(orders.id)::text, orders.id, events.id FROM orders, events"
    ).fetchall() == [("bigint", 1, 2)]
