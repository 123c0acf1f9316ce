"""Tests that a build does not deadlock with a reader of its tables."""

from typing import NamedTuple

from harness.cases import each_case
from harness.queries import value

FIELDS = """'[{"name": "id", "type": "bigint"}]'"""


class Order(NamedTuple):
    """The reader has locked the first table when the build starts, and then reads the second."""

    first: str
    second: str


ORDERS = {
    "in the order of the build": Order(first="a", second="b"),
    "in the opposite order": Order(first="b", second="a"),
}


@each_case(ORDERS)
def test_build_does_not_deadlock_a_reader_of_two_tables(db, conn, start, case):
    conn.execute(f"""
        CREATE TABLE a AS SELECT 1 AS id; SELECT reconcile.register('a', {FIELDS});
        CREATE TABLE b AS SELECT 1 AS id; SELECT reconcile.register('b', {FIELDS});
        SET reconcile.lock_timeout = 0""")
    reader = db.connect()
    with reader.transaction():
        reader.execute(f"TABLE {case.first}")
        building = start(conn, "SELECT relation, action FROM reconcile.build() ORDER BY 1")
        assert not building.ended
        assert value(reader, f"TABLE {case.second}") == 1
    assert building.result().fetchall() == [("public.a", "migrated"), ("public.b", "migrated")]
