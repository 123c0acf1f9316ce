"""Makes random tables, and random changes to them."""

import copy
import re
from dataclasses import dataclass, field
from typing import NamedTuple

PRELUDE = """
    CREATE SCHEMA lib;
    CREATE TYPE lib.mood AS ENUM ('v0', 'v1', 'v2', 'v3', 'v4');
    CREATE TYPE lib.pair AS (x int, y text);
    CREATE DOMAIN lib.amount AS int;
    CREATE DOMAIN lib.positive AS int CHECK (VALUE >= 0);
    CREATE DOMAIN lib.label AS varchar(12);
    CREATE TABLE lib.numbers AS SELECT generate_series(0, 9)::numeric AS n;
    CREATE TABLE lib.words AS SELECT 'v' || generate_series(0, 9) AS w;
    ALTER TABLE lib.numbers ADD PRIMARY KEY (n);
    ALTER TABLE lib.words ADD PRIMARY KEY (w);
    CREATE FUNCTION lib.pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'"""

INTEGERS = ["smallint", "integer", "bigint"]
STRINGS = ["text", "varchar", "varchar(10)", "varchar(60)", "char(4)", "lib.label"]


class Family(NamedTuple):
    """Types that can all hold one value, in which # is the row's number."""

    types: list
    value: str


FAMILIES = {
    "integer": Family(types=INTEGERS, value="#"),
    "number": Family(
        types=INTEGERS + ["numeric", "numeric(8,2)", "numeric(12,2)", "numeric(12,4)", "real",
                          "double precision", "lib.amount", "lib.positive"],
        value="#"),
    "fraction": Family(
        types=["numeric", "numeric(8,2)", "numeric(6,1)", "double precision"], value="#.25"),
    "string": Family(types=STRINGS, value="v#"),
    "moment": Family(
        types=["date", "timestamp", "timestamp(0)", "timestamp(3)", "timestamptz",
               "timestamptz(3)"],
        value="202#-01-02"),
    "time": Family(types=["time", "time(0)", "time(3)"], value="0#:30"),
    "interval": Family(types=["interval", "interval(2)"], value="# days"),
    "json": Family(types=["json", "jsonb"], value='{"k": #}'),
    "numbers": Family(types=["integer[]", "bigint[]", "numeric[]"], value="{#,NULL}"),
    "strings": Family(types=["text[]", "varchar(10)[]", "varchar(20)[]"], value="{v#}"),
    "address": Family(types=["inet", "cidr"], value="10.0.0.#/32"),
    "bits": Family(types=["varbit", "varbit(16)", "varbit(32)"], value="x#"),
    "uuid": Family(types=["uuid"], value="00000000-0000-0000-0000-00000000000#"),
    "bytes": Family(types=["bytea"], value=r"\x0#"),
    "enum": Family(types=["lib.mood"], value="v#"),
    "range": Family(types=["int4range"], value="[#0,#5)"),
    "pair": Family(types=["lib.pair"], value="(#,)"),
    "boolean": Family(types=["boolean"], value="true"),
}
COMMON = ["integer", "number", "string"] * 4 + ["moment"] * 2 + list(FAMILIES)
SERIALS = dict(zip(INTEGERS, ["smallserial", "serial", "bigserial"]))
NAMES = ["c{}", "c{}", "c{}", "Mixed {}", "it's{}", 'q"{}', "größe{}"]
ID_KEYS = ["PRIMARY KEY (<0>)", "UNIQUE (<0>)", "UNIQUE NULLS NOT DISTINCT (<0>)",
           "UNIQUE INDEX (<0>)"]

# Two levels, and a partition whose columns have other numbers.
PARTITIONS = """
    CREATE TABLE t_low (gone int, LIKE t INCLUDING DEFAULTS INCLUDING GENERATED);
    ALTER TABLE t_low DROP gone;
    ALTER TABLE t ATTACH PARTITION t_low FOR VALUES FROM (MINVALUE) TO (2);
    CREATE TABLE t_high PARTITION OF t DEFAULT PARTITION BY LIST (id);
    CREATE TABLE t_two PARTITION OF t_high FOR VALUES IN (2);
    CREATE TABLE t_rest PARTITION OF t_high DEFAULT"""


def quote(name):
    return '"' + name.replace('"', '""') + '"'


@dataclass
class Column:
    """In source, and in a table's objects, <n> stands for the column with that key."""
    name: str
    family: str
    type: str
    collation: str = ""
    not_null: bool = False
    source: str = ""
    comment: str = ""
    sparse: bool = False

    def value(self, row):
        return "'" + FAMILIES[self.family].value.replace("#", str(row)) + "'"

    @property
    def generated(self):
        return self.source.endswith("STORED")

    @property
    def comparable(self):
        return self.type != "json"


@dataclass
class Table:
    partitioned: bool
    columns: dict = field(default_factory=dict)
    objects: dict = field(default_factory=dict)
    dependents: list = field(default_factory=list)
    comment: str = ""

    @property
    def keyed(self):
        return any(text in ID_KEYS for text in self.objects.values())

    def spell(self, text):
        return re.sub(r"<(\d+)>", lambda key: quote(self.columns[int(key[1])].name), text)

    def create_sql(self):
        def column_sql(column):
            serial = column.source == "serial"
            return " ".join(filter(None, [
                quote(column.name), SERIALS[column.type] if serial else column.type,
                column.collation, "" if serial else column.source, "NOT NULL" * column.not_null]))

        statements = [f"CREATE TABLE t ({', '.join(map(column_sql, self.columns.values()))})" +
                      f" PARTITION BY RANGE (id); {PARTITIONS}" * self.partitioned]
        for name, text in sorted(self.objects.items(), key=lambda item: "FOREIGN" in item[1]):
            statements.append(f"CREATE {text.replace('INDEX', f'INDEX {name} ON t')}"
                              if "INDEX" in text else f"ALTER TABLE t ADD CONSTRAINT {name} {text}")
        statements += [f"COMMENT ON COLUMN t.<{key}> IS '{column.comment}'"
                       for key, column in self.columns.items() if column.comment]
        statements += [f"COMMENT ON TABLE t IS '{self.comment}'"] * bool(self.comment)
        return self.spell(";\n".join(statements)) + ";\n"

    def dependents_sql(self):
        return "".join(f"{self.spell(text)};\n" for text in self.dependents)

    def insert_sql(self):
        stored = [column for column in self.columns.values() if not column.generated]
        values = ", ".join("(" + ", ".join(
            "NULL" if column.sparse and row == 3 else column.value(row) for column in stored) + ")"
            for row in (1, 2, 3))
        return (f"INSERT INTO t ({', '.join(quote(column.name) for column in stored)}) "
                f"OVERRIDING SYSTEM VALUE VALUES {values};\n")


def keys_in(text):
    return {int(key) for key in re.findall(r"<(\d+)>", text)}


class Generator:
    """Its tables are not always valid: the server has the last word."""

    def __init__(self, random):
        self.random = random
        self.choice = random.choice
        self.serial = 0

    def chance(self, probability):
        return self.random.random() < probability

    def number(self):
        self.serial += 1
        return self.serial

    def table(self):
        table = Table(self.chance(0.3), {0: Column("id", "integer", "integer")})
        for _ in range(self.random.randint(2, 6)):
            self.add_column(table)
        if self.chance(0.3):
            table.objects["id_key"] = self.choice(ID_KEYS)
            if self.chance(0.5):
                table.objects["to_itself"] = "FOREIGN KEY (<0>) REFERENCES t (<0>)"
        for _ in range(self.random.randint(0, 5)):
            self.add_object(table)
        for _ in range(self.choice([0, 0, 1, 2, 3])):
            self.add_dependent(table)
        for key, column in table.columns.items():
            column.sparse = (key > 0 and not column.not_null and self.chance(0.3))
        return table

    def changed(self, table):
        table = copy.deepcopy(table)
        changes = [self.add_column, self.drop_column, self.rename_column, self.retype, self.retype,
                   self.retype, self.recollate, self.toggle_null, self.toggle_null, self.resource,
                   self.resource, self.describe, self.add_object, self.add_object, self.add_object,
                   self.drop_object, self.redefine_object, self.rename_objects]
        for _ in range(self.choice([1, 2, 3, 4, 6, 9])):
            self.choice(changes)(table)
        if "id_key" in table.objects and self.chance(0.5):
            del table.objects["id_key"]
            table.objects[self.choice(["id_key", "new_key"])] = self.choice(ID_KEYS)
        return table

    def pick(self, table):
        key = self.choice(list(table.columns)[table.partitioned:] or [0])
        return key, table.columns[key]

    def source(self, table, key, column):
        sources = ["", "", f"DEFAULT {column.value(4)}"]
        if column.type in INTEGERS:
            sources += ["serial", "GENERATED ALWAYS AS IDENTITY", "DEFAULT 1 + 3",
                        "GENERATED BY DEFAULT AS IDENTITY (START 3 INCREMENT 2 CACHE 5)"]
        if column.family == "moment":
            sources.append("DEFAULT '2024-01-02'::date + 1")
        if column.family in ("number", "string"):
            sources.append(f"DEFAULT CASE WHEN random() < 2 THEN {column.value(4)}::{column.type}"
                           " END")
        expression = {"number": "<{}> + 1", "integer": "<{}> * 2", "string": "lower(<{}>)"}
        sources += [f"GENERATED ALWAYS AS ({expression[column.family].format(other)}) STORED"
                    for other, read in table.columns.items()
                    if other != key and read.family == column.family and not read.generated
                    and column.family in expression][:2]
        return self.choice(sources)

    def add_column(self, table):
        key, family = self.number(), self.choice(COMMON)
        column = Column(self.choice(NAMES).format(key), family,
                        self.choice(FAMILIES[family].types))
        if self.chance(0.1):
            column.type = "text"
        column.source = self.source(table, key, column)
        column.not_null = self.chance(0.4 if column.source else 0.1)
        if column.type in STRINGS and self.chance(0.3):
            column.collation = 'COLLATE "C"'
        table.columns[key] = column

    def drop_column(self, table):
        key, _ = self.pick(table)
        if key == 0 or any(key in keys_in(text) for text in table.dependents):
            return
        del table.columns[key]
        table.objects = {name: text for name, text in table.objects.items()
                         if key not in keys_in(text)}
        for column in table.columns.values():
            if key in keys_in(column.source):
                column.source = ""

    def rename_column(self, table):
        self.pick(table)[1].name = self.choice(NAMES).format(self.number())

    def retype(self, table):
        _, column = self.pick(table)
        column.type = self.choice(FAMILIES[column.family].types * 3 + ["text"] +
                                  ["lib.mood"] * (column.family == "string"))
        if column.type not in STRINGS:
            column.collation = ""
        if column.type not in INTEGERS and column.source == "serial":
            column.source = ""

    def recollate(self, table):
        for column in table.columns.values():
            if column.type in STRINGS and self.chance(0.6):
                column.collation = self.choice(["", 'COLLATE "C"', 'COLLATE "POSIX"'])

    def toggle_null(self, table):
        self.pick(table)[1].not_null ^= True

    def resource(self, table):
        key, column = self.pick(table)
        column.source = self.source(table, key, column)

    def describe(self, table):
        self.choice([table, self.pick(table)[1]]).comment = self.choice(["", "it''s", "a\\b"])

    def object(self, table):
        (key, column), (other, _) = self.pick(table), self.pick(table)
        one, two = f"<{key}>", f"<{other}>"
        unique = f"<0>, {one}" if table.partitioned else one
        choices = [f"CHECK ({one} IS NOT NULL)", f"CHECK (num_nulls({one}, {two}) < 3)",
                   f"CHECK ({one} <> {column.value(0)})",
                   f"CHECK ({one} IN ({', '.join(column.value(row) for row in range(5))}))",
                   f"CHECK (<0> BETWEEN 0 AND 99 AND {one} IS DISTINCT FROM {column.value(0)})",
                   f"INDEX ({one})", f"INDEX ({one} DESC, {two})", f"INDEX USING hash ({one})",
                   f"INDEX (<0>) INCLUDE ({one})", f"INDEX ({one}) WHERE {two} IS NOT NULL",
                   f"INDEX ({one}) WITH (fillfactor = 70)", f"UNIQUE INDEX ({unique})",
                   f"UNIQUE ({unique})", f"UNIQUE ({unique}) DEFERRABLE",
                   f"UNIQUE NULLS NOT DISTINCT ({unique})", f"UNIQUE (<0>) INCLUDE ({one})"]
        if not any("PRIMARY" in text for text in table.objects.values()):
            choices += ["PRIMARY KEY (<0>)", f"PRIMARY KEY ({unique})"] * 3
        if not table.partitioned:
            choices += [f"EXCLUDE ({one} WITH =)", f"CHECK (num_nulls({one}) < 2) NO INHERIT"]
        if column.family == "string":
            choices += [f"INDEX (lower({one}))", f"INDEX ({one} text_pattern_ops)",
                        f'INDEX ({one} COLLATE "C")', f"CHECK (length({one}) < 50)",
                        f"FOREIGN KEY ({one}) REFERENCES lib.words",
                        f"FOREIGN KEY ({one}) REFERENCES lib.words DEFERRABLE"]
        if column.family in ("integer", "number"):
            choices += [f"INDEX (({one} + 1))", f"CHECK ({one} >= 0)",
                        f"FOREIGN KEY ({one}) REFERENCES lib.numbers",
                        f"FOREIGN KEY ({one}) REFERENCES lib.numbers ON DELETE CASCADE"]
            choices += [f"FOREIGN KEY ({one}) REFERENCES t (<0>)"] * 4 * table.keyed
        if column.family in ("json", "numbers", "strings"):
            choices += [f"INDEX USING gin ({one})"] * 3
        return self.choice(choices)

    def add_object(self, table):
        table.objects[f"o{self.number()}"] = self.object(table)

    def drop_object(self, table):
        if table.objects:
            del table.objects[self.choice(list(table.objects))]

    def redefine_object(self, table):
        if table.objects:
            name = self.choice(list(table.objects))
            del table.objects[name]
            table.objects[name] = self.object(table)

    def rename_objects(self, table):
        names = [*table.objects, f"o{self.number()}"]
        self.random.shuffle(names)
        table.objects = dict(zip(names, table.objects.values()))

    def add_dependent(self, table):
        name, one, two = f"d{self.number()}", *(f"<{self.pick(table)[0]}>" for _ in range(2))
        view = f"VIEW {name} AS SELECT {one} AS x FROM t WHERE num_nulls({two}) = 0"
        choices = [
            f"CREATE {view}; GRANT SELECT ON {name} TO PUBLIC; COMMENT ON VIEW {name} IS 'kept'",
            f"CREATE {view}; CREATE VIEW {name}_top WITH (security_barrier) AS TABLE {name}",
            f"CREATE MATERIALIZED {view}",
            f"CREATE RULE {name} AS ON DELETE TO t WHERE num_nulls(old.{one}) = 2 DO NOTHING",
            f"CREATE STATISTICS {name} ON {one}, {two} FROM t",
            f"CREATE POLICY {name} ON t USING (num_nulls({one}) = 0)",
            f"CREATE TRIGGER {name} AFTER UPDATE OF {one} ON t FOR EACH ROW EXECUTE FUNCTION "
            f"lib.pass(); ALTER TABLE t DISABLE TRIGGER {name}"]
        if not table.partitioned:
            choices += [f"CREATE TABLE {name} (own int) INHERITS (t)"] * 2
        if table.keyed:
            choices += [f"CREATE TABLE {name} (parent int REFERENCES t (<0>)); "
                        f"INSERT INTO {name} SELECT <0>::int FROM t"] * 3
        table.dependents.append(self.choice(choices))
