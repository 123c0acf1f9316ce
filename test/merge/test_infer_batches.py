"""Tests that the schemas that are inferred from separate batches fit together."""

import pytest
from psycopg.types.json import Jsonb

from harness.events import infer_from_events


@pytest.mark.parametrize("stem", ["k" * 63, "é" * 32], ids=["ASCII", "multibyte"])
def test_the_name_for_a_long_key_depends_on_the_key_alone(conn, stem):
    def names(*keys):
        return {field["from"][1]: field["name"]
                for field in infer_from_events(conn, dict.fromkeys(keys, 1))["fields"]}

    keys = [stem + ending for ending in ("a", "b", "c")]
    together = names(*keys)
    assert len(set(together.values())) == 3
    assert all(len(name.encode()) <= 63 for name in together.values())
    for key in keys:
        assert names(key, "other")[key] == together[key]


def test_a_key_that_was_only_null_gives_way_in_merges(conn):
    def v(document):
        return next(field for field in document["fields"] if field["name"] == "v")

    def merges(base, incoming):
        return map(v, conn.execute(
            """SELECT reconcile.merge_schemas(%(base)s, %(incoming)s),
                      (SELECT reconcile.merge_schemas_agg(d)
                       FROM (VALUES (%(base)s), (%(incoming)s)) AS documents (d))""",
            {"base": Jsonb(base), "incoming": Jsonb(incoming)}).fetchone())

    empty = infer_from_events(conn, {"v": None})
    typed = infer_from_events(conn, {"v": None}, {"v": 1})
    mixed = infer_from_events(conn, {"v": "a"}, {"v": 1})
    assert [v(document).get("onlyNull") for document in (empty, typed, mixed)] == [True, None, None]
    for field in (*merges(empty, typed), *merges(typed, empty)):
        assert (field["type"], field.get("onlyNull")) == ("integer", None)
    for field in merges(empty, empty):
        assert field["onlyNull"] is True
    for field in merges(empty, mixed):
        assert (field["type"], field.get("onlyNull")) == ("jsonb", None)
