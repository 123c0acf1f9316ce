"""Tests that random tables hold what a simple model holds, through several releases.

Each release edits the document of the one before, so a `using` stays in it until it is replaced.
$RECONCILE_ROUNDS is the number of tables, and $RECONCILE_SEED the first one's seed.
"""

import copy
import json
import random
import re
from collections import Counter
from dataclasses import dataclass, field

import psycopg
import pytest

from harness.cases import seed_range

SEEDS = seed_range(rounds=20)
RELEASES = 8
RESTORED_BEFORE = 4

# Every value is a whole number, and a type holds those below its limit.
LIMITS = {"smallint": 2 ** 15, "integer": 2 ** 31, "bigint": 2 ** 63, "numeric": None, "text": None}


@dataclass(frozen=True)
class Formula:
    """A multiple of a column or of the id, or else a key of the JSON column."""
    reads: str
    factor: int

    def keys(self):
        if self.reads == "body":
            return {"from": ["body", f"times{self.factor}"]}
        return {"using": f"{self.reads}::numeric * {self.factor}"}

    def value(self, id, own):
        source = id if self.reads in ("id", "body") else own
        return None if source is None else source * self.factor


FACTORS = range(2, 12)


@dataclass
class Column:
    name: str
    type: str
    nullable: bool = True
    former_names: list = field(default_factory=list)
    formula: Formula | None = None
    applied: Formula | None = None
    values: dict = field(default_factory=dict)

    def document(self):
        return {"name": self.name, "type": self.type, "nullable": self.nullable,
                **({"renamedFrom": self.former_names} if self.former_names else {}),
                **(self.formula.keys() if self.formula else {})}

    def fits(self):
        limit = LIMITS[self.type]
        return all(self.nullable if value is None else limit is None or value < limit
                   for value in self.values.values())


class History:
    """One table, and the model of it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.table = f"t{seed}"
        self.columns, self.dropped, self.ids, self.log = [], [], [], []
        self.names = (f"c{number}" for number in range(1000))

    def new_column(self):
        """A column that was dropped may come back, with the formula that it had applied."""
        if self.dropped and self.random.random() < 0.7:
            old = self.dropped.pop()
            name, formula = old.name, old.applied
        else:
            name, formula = next(self.names), None
        if formula is None or formula.reads not in ("id", "body"):
            formula = self.random.choice([None, self.formula("id"), self.formula("body")])
        return Column(name, self.random.choice(list(LIMITS)), formula=formula, applied=formula,
                      values={id: formula and formula.value(id, None) for id in self.ids})

    def formula(self, reads):
        return Formula(reads, self.random.choice(FACTORS))

    def edit(self, old, events):
        """The column after one release. What the release does to it is added to the events."""
        new, chance = copy.deepcopy(old), self.random.random
        if chance() < 0.3:
            new.formula = self.formula(self.random.choice([old.name, old.name, "id", "body"]))
        if chance() < 0.5:
            new.type = self.random.choice(list(LIMITS))
        if chance() < 0.2:
            new.name, new.former_names = next(self.names), [*old.former_names, old.name]
        if chance() < 0.2:
            new.nullable = not old.nullable

        # A rename alone runs a "using", but not a "from".
        changes = new.type != old.type or (
            new.name != old.name and new.formula and new.formula.reads != "body")
        tightens = old.nullable and not new.nullable
        if new.formula and changes and new.formula != old.applied:
            new.values = {id: new.formula.value(id, own) for id, own in old.values.items()}
            new.applied = new.formula
            events["ran"] += 1
        elif new.formula and changes:
            # Whether a formula that is passed over still fills the NULLs is left open.
            new.nullable = new.nullable or (tightens and None in old.values.values())
            events["passed over"] += 1
        elif new.formula and tightens:
            new.values = {id: new.formula.value(id, None) if own is None else own
                          for id, own in old.values.items()}
            new.applied = new.formula
            events["filled"] += 1
        return new

    def release(self, db):
        """Applies the next document, and counts what happened."""
        events = Counter()
        dropped = [column for column in self.columns if self.random.random() < 0.08]
        columns = [self.edit(column, events) for column in self.columns if column not in dropped]
        while len(columns) < 3:
            columns.append(self.new_column())
        document = json.dumps([{"name": "id", "type": "integer"}, {"name": "body", "type": "jsonb"},
                               *(column.document() for column in columns)])
        route = self.random.choice([by_migrate, by_script])
        self.log.append(f"{route.__name__} {document}")

        refusal = route(db, self.table, document)
        if not all(column.fits() for column in columns):
            assert refusal, "values that do not fit were accepted"
            return Counter(["refused"])
        assert not refusal, f"refused: {refusal}"
        self.columns = columns
        self.dropped += dropped
        assert db.conn.execute("SELECT sql FROM reconcile.plan(%s, %s::jsonb, 'STRICT')",
                               [self.table, document]).fetchall() == []
        return events + Counter([route.__name__])

    def write_rows(self, conn):
        """Inserts a row and edits another, with values that no formula gives."""
        id = len(self.ids) + 1
        self.ids.append(id)
        body = json.dumps({f"times{factor}": id * factor for factor in FACTORS})
        for column in self.columns:
            null = column.nullable and self.random.random() < 0.25
            column.values[id] = None if null else self.random.randrange(200, 5000)
        names = ", ".join(column.name for column in self.columns)
        values = ", ".join(str(column.values[id] or "NULL") for column in self.columns)
        edited, row = self.random.choice(self.columns), self.random.choice(self.ids)
        edited.values[row] = self.random.randrange(200, 5000)
        self.log.append(
            f"INSERT INTO {self.table} (id, body, {names}) VALUES ({id}, '{body}', {values}); "
            f"UPDATE {self.table} SET {edited.name} = {edited.values[row]} WHERE id = {row}")
        conn.execute(self.log[-1])

    def check(self, conn):
        for column in self.columns:
            stored = dict(conn.execute(f"SELECT id, {column.name}::numeric FROM {self.table}"))
            assert stored == column.values, f"{column.name} is {stored}, not {column.values}"


def by_migrate(db, table, document):
    """Returns the error, if the rows do not fit."""
    try:
        db.conn.execute("SELECT reconcile.migrate(%s, %s::jsonb, 'STRICT', allow_drop => true)",
                        [table, document])
    except (psycopg.DataError, psycopg.IntegrityError) as error:
        return str(error)


def by_script(db, table, document):
    script, = db.conn.execute("SELECT reconcile.plan_sql(%s, %s::jsonb, 'STRICT')",
                              [table, document]).fetchone()
    result = db.psql(script, "-v", "VERBOSITY=verbose", check=False)
    if result.returncode:
        assert re.search(r"ERROR:  2[23]\w{3}:", result.stderr), result.stderr
        return result.stderr


def test_random_histories(db, new_database):
    histories = [History(seed) for seed in SEEDS]
    outcomes, failures = Counter(), []
    for release in range(RELEASES):
        if release == RESTORED_BEFORE:
            dump, db = db.pg_dump(), new_database(extension=False)
            db.psql(dump)
        for history in list(histories):
            try:
                outcomes += history.release(db)
                history.check(db.conn)
                history.write_rows(db.conn)
            except (AssertionError, psycopg.Error) as error:
                failures.append("\n".join([f"=== {history.table}, release {release}: {error}",
                                           *history.log]))
                histories.remove(history)
    print(outcomes)
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    if len(SEEDS) >= 20:
        assert min(outcomes["by_migrate"], outcomes["by_script"]) > outcomes["refused"] > 0
        assert min(outcomes["ran"], outcomes["passed over"]) > len(SEEDS)
        assert outcomes["filled"] > 0
