"""A pair of schemas, the blueprint that leads from A to B, and what pg_dump says of each."""

import json
import re
from difflib import unified_diff

from harness.queries import column, value

from .dice import A, B
from .schemas import POSITION, UNRELATED, Schema

RESET = """
    SET LOCAL client_min_messages = warning;
    DROP SCHEMA IF EXISTS public, app, extra CASCADE;
    CREATE SCHEMA public;
    TRUNCATE reconcile.deployment_log;
"""


def load(conn, statements):
    conn.execute(RESET + statements)


def _without_array_casts(match):
    """The server prints `varchar IN (...)` in one way, and in another once it has read that."""
    return re.sub(r"::character varying|::text(\[\])?|[()]", "", match[0])


def dump(db):
    """The lines of pg_dump's entries, but for the order of entries, columns and grants."""
    text = re.sub(r"(?m)^\\(un)?restrict .*", "", db.pg_dump("-s", "-N", "reconcile"))
    text = re.sub(r"\(*ARRAY\[.*?\](\)::text\[\])?\)*", _without_array_casts, text)
    text = re.sub(r"CONSTRAINT \w+_not_null\d* NOT NULL", "NOT NULL", text)  # 18 names these
    entries = []
    for entry in text.split("\n-- Name: ")[1:]:
        title, *lines = [line for line in entry.splitlines()
                         if line and not line.startswith(("--", "SET default_table"))]
        if re.search("; Type: (TABLE|ACL);", title):
            lines = sorted(line.rstrip(",") for line in lines)
        entries.append([f"{title.split(';')[0]}: {line}" for line in lines])
    return [line for entry in sorted(entries) for line in entry]


def assert_same_dump(found, wanted, what):
    assert found == wanted, f"{what}:\n" + "\n".join(
        line for line in unified_diff(wanted, found, "wanted", "found", n=0, lineterm="")
        if not line.startswith("@@"))


class Pair:
    def __init__(self, db, dice):
        self.a, self.b = Schema(dice, A), Schema(dice, B)
        earlier = {table.key: table for table in self.a.tables}
        self.kept = [(earlier[table.key], table) for table in self.b.tables if table.key in earlier]
        self.spoiled = self.b.spoiled or any(
            UNRELATED in after.type.labels
            for tables in self.kept for _, after in self._kept_columns(*tables))

        load(db.conn, self.b.sql)
        self.dump_b = dump(db)
        self.blueprint = json.dumps(self._with_history(
            value(db.conn, "SELECT reconcile.blueprint_of()")))
        load(db.conn, self.a.sql_with_rows)
        self.dump_a = dump(db)

    def _with_history(self, blueprint):
        """Adds what B alone cannot tell: the former names, and the schemas that are gone."""
        def entry(key, name):
            return next(entry for entry in blueprint[key]
                        if entry["name"] in (name, name.removeprefix("public.")))

        for old, new in self.kept:
            table = entry("tables", new.name)
            if old.name != new.name:
                table["renamedFrom"] = old.name
            former = {after.name: before.name for before, after in self._kept_columns(old, new)}
            for field in table["fields"]:
                if former.get(field["name"], field["name"]) != field["name"]:
                    field["renamedFrom"] = former[field["name"]]
        for key, enum in self.b.enums.items():
            if renamed := self._renamed_labels(key):
                entry("types", enum.name)["renamedLabels"] = renamed
        blueprint["schemas"] += [{"name": name, "absent": True}
                                 for name in self.a.schemas if name not in self.b.schemas]
        return blueprint

    def _renamed_labels(self, enum):
        former = self.a.labels.get(enum, {})
        return {name: former[key] for key, name in self.b.labels[enum].items()
                if name not in (former.get(key, name), UNRELATED)}

    @staticmethod
    def _kept_columns(old, new):
        return [(before, after) for before in old.columns for after in new.columns
                if before.key == after.key]

    def kept_data(self, conn, side):
        """The OID and the values of each table that both have, which is now as on that side.

        A label is given by its key, if it has the name that it should have. The data also say
        whether the sequences have kept their place, and which materialized views are not filled.
        """
        schema, index = (self.a, 0) if side == A else (self.b, 1)

        def text(field):
            if field.type.family == "composite":
                return f"({field.name}).a::text"
            expression = f"{field.name}::text"
            if field.type.key in self.a.labels and field.type.key in self.b.labels:
                for key, name in schema.labels[field.type.key].items():
                    expression = rf"regexp_replace({expression}, '\m{name}\M', 'key_{key}')"
            return expression

        data = {}
        for tables in self.kept:
            values = [text(columns[index]) for columns in self._kept_columns(*tables)
                      if not columns[index].generated]
            only = "" if schema.layout(tables[0].key[:2]) == "partitioned" else "ONLY"
            data[tables[0].key] = conn.execute(
                f"SELECT '{tables[index].name}'::regclass::oid, tableoid, {', '.join(values)}"
                f" FROM {only} {tables[index].name} ORDER BY 3").fetchall()
        for sequence in set(self.a.sequences) & set(self.b.sequences):
            data[sequence.key] = value(
                conn, f"SELECT is_called AND last_value >= {POSITION} FROM {sequence.name}")
        data["unfilled views"] = column(
            conn, "SELECT matviewname FROM pg_matviews WHERE NOT ispopulated")
        return data
