"""Writes the SQL of a random application, with its rows, as schema A or as schema B.

Each object has a key, which stays when its name changes, and may use whatever was written before
it. The rows fit both schemas unless B is spoiled, and B's rows fit A.
"""

from typing import NamedTuple

from .dice import A, B

OWNER = "release_owner"
GRANTEES = ("release_reader", "release_writer")
# An index is built with the rights of its table's owner, who must be able to call any function.
CREATE_ROLES = f"CREATE ROLE {OWNER} SUPERUSER;" + "".join(f"CREATE ROLE {r};" for r in GRANTEES)
UNRELATED = "unrelated"  # stands where A has a label that rows hold, and is no new name for it
POSITION = 50  # of each sequence that no column owns
INTEGERS = ("integer", "bigint", "smallint")
SERIALS = {"integer": "serial", "bigint": "bigserial", "smallint": "smallserial"}


class Type(NamedTuple):
    """The family is number, text, enum, array or composite. Rows hold only the labels here."""

    key: str
    name: str
    family: str
    labels: tuple = ()

    def literal(self, row):
        if self.labels:
            label = self.labels[row % len(self.labels)]
            return f"'{{{label}}}'" if self.family == "array" else f"'{label}'"
        return f"{row}" if self.family == "number" else f"'v{row}'"


class Column(NamedTuple):
    key: str
    name: str
    type: Type
    generated: bool = False


class Relation(NamedTuple):
    key: str
    name: str
    kind: str
    columns: list


class Routine(NamedTuple):
    """A function, an aggregate or a sequence."""

    key: str
    name: str


def plain(name, family="number"):
    return Type(name, name, family)


class Schema:
    """One side of a pair: `sql` makes it, and `sql_with_rows` fills it too."""

    def __init__(self, dice, side):
        self.dice, self.side = dice, side
        self.statements = []
        self.schemas = ["public"]
        self.enums, self.labels, self.composites = {}, {}, {}
        self.domains, self.sequences, self.aggregates = [], [], []
        self.pure, self.readers, self.handlers = [], [], []
        self.tables, self.views = [], []
        self.spoiled = False

        for name in ("app", "extra"):
            self.schema(name)
        for number in (1, 2):
            self.enum(f"e{number}")
            self.sequence(f"q{number}")
            self.pure_function(f"f{number}")
            self.domain(f"d{number}")
            self.composite(f"k{number}")
            self.trigger_function(f"h{number}")
        self.pure_function("f3")
        self.aggregate("g1")
        for number in (1, 2, 3, 4):
            self.table(f"t{number}")
            self.reading_routine(f"r{number}")
            self.view(f"v{number}")
        self.view("v5")
        self.reading_routine("r5")
        for table in self.tables:
            self.foreign_keys(table)
            self.row_policies(table)
        for relation in self.tables + self.views:
            self.triggers(relation)

        self.sql_with_rows = "".join(f"{statement};\n" for statement in self.statements)
        self.sql = "".join(f"{statement};\n" for statement in self.statements
                           if not statement.startswith(("INSERT", "SELECT")))

    # Choices

    def pick(self, key, *options, fixed=False, side=None):
        """The first option is the plainest."""
        return self.dice.pick(side or self.side, key, options, fixed)

    def chance(self, key, one_in=2, **options):
        return self.pick(key, *[False] * (one_in - 1), True, **options)

    def home(self, key):
        return self.pick(f"{key} schema", *["public"] * 4, "app", "app", "extra", fixed=True)

    def has(self, key, side=None):
        if key == "public":
            return True
        if key not in ("app", "extra") and "." not in key and not self.has(self.home(key), side):
            return False
        return self.pick(key, False, True, True, True, True, side=side)

    def lasts(self, *keys):
        return all(self.has(key, side) for key in keys for side in (A, B))

    def name(self, key):
        return f"{self.home(key)}.{key}"

    def add(self, *parts):
        self.statements.append(" ".join(part for part in parts if part))

    # Parts of statements

    def decorate(self, key, kind, name, *privileges):
        if comment := self.pick(f"{key} comment", None, None, None, "'one'", "'it''s two'"):
            self.add(f"COMMENT ON {kind} {name} IS {comment}")
        if privileges and self.chance(f"{key} grant", 3):
            kind = {"VIEW": "TABLE", "MATERIALIZED VIEW": "TABLE",
                    "AGGREGATE": "FUNCTION"}.get(kind, kind)
            self.add(f"GRANT {self.pick(f'{key} privilege', *privileges)} ON {kind} {name} TO",
                     self.pick(f"{key} grantee", *GRANTEES),
                     self.pick(f"{key} grantable", "", "", "WITH GRANT OPTION"))
        if "EXECUTE" in privileges and self.chance(f"{key} revoke", 5):
            self.add(f"REVOKE EXECUTE ON ROUTINE {name} FROM PUBLIC")

    def give_away(self, key, kind, name):
        """No blueprint manages owners, so only what both sides have gets another."""
        if self.lasts(key) and self.chance(f"{key} owner", 4, fixed=True):
            self.add(f"ALTER {kind} {name} OWNER TO {OWNER}")

    def call(self, key, argument, functions=None):
        """A positive argument, perhaps passed through a function that keeps it so."""
        function = self.pick(f"{key} calls", None, *(functions or self.pure))
        return f"{function.name}(({argument})::integer)" if function else argument

    def condition(self, key, column, prefix="", functions=None):
        """A condition that every row meets."""
        name, family = prefix + column.name, column.type.family
        if family == "number":
            return f"{self.call(key, name, functions)} > {self.pick(f'{key} bound', 0, -1)}"
        if family == "composite":
            return f"({name}).a > 0"
        if family == "array":
            return f"cardinality({name}) > 0"
        if family == "enum":
            return f"{name} <> '{self.spare_label(key, column.type)}'"
        return self.pick(f"{key} test", f"{name} <> 'bad'", f"length({name}) > 0",
                         f"{name} NOT IN ('bad', 'worse')")

    def spare_label(self, key, enum):
        """One that no row holds, and that may be new."""
        labels = self.labels[enum.key]
        wanted = self.pick(f"{key} label", "l3", "l4", "l5")
        return labels.get(wanted, labels["l3"])

    def body(self, key, expression):
        return self.pick(f"{key} body",
                         f"LANGUAGE sql AS $$SELECT {expression}$$",
                         f"LANGUAGE plpgsql AS $$BEGIN RETURN {expression}; END$$",
                         f"LANGUAGE sql RETURN {expression}",
                         f"LANGUAGE sql BEGIN ATOMIC SELECT {expression}; END")

    def number_type(self, key):
        return self.pick(f"{key} type", *map(plain, (*INTEGERS, "numeric(12,0)")),
                         *[domain for domain in self.domains if domain.family == "number"])

    def text_type(self, key):
        return self.pick(f"{key} type",
                         *[plain(name, "text") for name in ("text", "varchar(10)", "varchar(20)")],
                         *[domain for domain in self.domains if domain.family == "text"])

    # Schemas, types and sequences

    def schema(self, name):
        if self.has(name):
            self.schemas.append(name)
            self.add(f"CREATE SCHEMA {name}")
            self.decorate(name, "SCHEMA", name, "USAGE", "CREATE")

    def enum(self, key):
        if not self.has(key):
            return
        labels = {}
        for label in self.pick(f"{key} order", *[("l1", "l2", "l3", "l4", "l5")] * 2,
                               ("l4", "l1", "l5", "l2", "l3"), ("l2", "l1", "l3", "l5", "l4")):
            if label <= "l3" or self.chance(f"{key} {label}"):
                renamed = self.lasts(key) and self.chance(f"{key} {label} name", 3)
                labels[label] = f"{label}x" if renamed else label
        if self.side == B and self.lasts(key) and self.chance(f"{key} spoiled", 12):
            labels["l1"] = UNRELATED
        self.labels[key] = labels
        self.enums[key] = Type(key, self.name(key), "enum", (labels["l1"], labels["l2"]))
        self.add(f"CREATE TYPE {self.name(key)} AS ENUM ({', '.join(map(repr, labels.values()))})")
        self.give_away(key, "TYPE", self.name(key))
        self.decorate(key, "TYPE", self.name(key), "USAGE")

    def domain(self, key):
        if not self.has(key):
            return
        is_text = self.chance(f"{key} family", fixed=True)
        base = self.text_type(key) if is_text else self.number_type(key)
        self.add(f"CREATE DOMAIN {self.name(key)} AS {base.name}",
                 self.chance(f"{key} default", 3) and f"DEFAULT {base.literal(1)}",
                 self.chance(f"{key} check")
                 and f"CHECK ({self.condition(key, Column(key, 'VALUE', base))})")
        self.domains.append(Type(key, self.name(key), base.family))
        self.give_away(key, "DOMAIN", self.name(key))
        self.decorate(key, "DOMAIN", self.name(key), "USAGE")

    def composite(self, key):
        if not self.has(key):
            return
        fields = [f"a {self.number_type(f'{key}.a').name}"]
        if self.chance(f"{key}.b"):
            enum = self.enums.get(self.pick(f"{key}.b enum", None, "e1", fixed=True))
            fields.append(f"b {(enum or self.text_type(f'{key}.b')).name}")
        self.add(f"CREATE TYPE {self.name(key)} AS ({', '.join(fields)})")
        self.composites[key] = Type(key, self.name(key), "composite"), len(fields)
        self.give_away(key, "TYPE", self.name(key))
        self.decorate(key, "TYPE", self.name(key), "USAGE")

    def sequence(self, key):
        if not self.has(key):
            return
        self.add(f"CREATE SEQUENCE {self.name(key)}",
                 self.pick(f"{key} type", "", "AS integer"),
                 self.pick(f"{key} step", "", "INCREMENT 2"),
                 self.pick(f"{key} options", "", "", "MAXVALUE 9000", "CACHE 3", "CYCLE"))
        self.add(f"SELECT setval('{self.name(key)}', {POSITION})")
        self.sequences.append(Routine(key, self.name(key)))
        self.give_away(key, "SEQUENCE", self.name(key))
        self.decorate(key, "SEQUENCE", self.name(key), "USAGE", "SELECT")

    # Routines

    def pure_function(self, key):
        if not self.has(key):
            return
        name = self.name(key)
        argument = self.pick(f"{key} argument", "integer", "integer", "bigint")
        parameter = self.pick(f"{key} parameter", "x", "x", "x", "y")
        expression = f"{self.call(key, parameter)} + {self.pick(f'{key} adds', 1, 2)}"
        self.add(f"CREATE FUNCTION {name}({parameter} {argument}"
                 f"{self.pick(f'{key} default', '', '', '', ' DEFAULT 1')}) RETURNS",
                 self.pick(f"{key} result", "integer", "bigint"), "IMMUTABLE",
                 self.pick(f"{key} traits", "", "", "STRICT", "PARALLEL SAFE", "COST 7"),
                 self.body(key, expression))
        self.pure.append(Routine(key, name))
        self.decorate(key, "FUNCTION", f"{name}({argument})", "EXECUTE")

    def trigger_function(self, key):
        if not self.has(key):
            return
        self.add(f"CREATE FUNCTION {self.name(key)}() RETURNS trigger LANGUAGE plpgsql AS",
                 f"$$BEGIN RAISE 'trigger {self.pick(f'{key} says', 1, 2)} has fired'; END$$")
        self.handlers.append(Routine(key, self.name(key)))

    def aggregate(self, key):
        if not self.has(key):
            return
        name, state = self.name(key), self.pick(f"{key} state", "integer", "bigint")
        self.add(f"CREATE FUNCTION {name}_step(s {state}, x integer) RETURNS {state} IMMUTABLE",
                 self.body(key, f"s + {self.call(key, 'x')}"))
        self.add(f"CREATE AGGREGATE {name}(integer) (SFUNC = {name}_step, STYPE = {state},",
                 f"INITCOND = '{self.pick(f'{key} start', 0, 1)}')")
        self.aggregates.append(Routine(key, name))
        self.decorate(key, "AGGREGATE", f"{name}(integer)", "EXECUTE")

    def reading_routine(self, key):
        source = self.has(key) and self.pick(f"{key} reads", None, *self.tables, *self.views)
        if not source:
            return
        name = self.name(key)
        column = self.pick(f"{key} column", *source.columns)
        rows = f"FROM {source.name} s WHERE {self.condition(key, column, 's.')}"
        form = self.pick(f"{key} form", "count", "count", "count", "row", "value", "procedure")
        kind, argument = "FUNCTION", "integer"
        if form == "count":
            self.add(f"CREATE FUNCTION {name}(x integer) RETURNS",
                     self.pick(f"{key} result", "integer", "bigint"), "STABLE",
                     self.body(key, f"(SELECT count(*) + 1 {rows})"))
            self.readers.append(Routine(key, name))
        elif form == "row":
            argument = source.name
            self.add(f"CREATE FUNCTION {name}(x {argument}) RETURNS text STABLE",
                     self.body(key, f"(x).{column.name}::text"))
        elif form == "value":
            argument = column.type.name
            self.add(f"CREATE FUNCTION {name}(x {argument}) RETURNS SETOF {argument} STABLE",
                     f"LANGUAGE sql BEGIN ATOMIC SELECT s.{column.name} {rows}; END")
        else:
            kind = "PROCEDURE"
            self.add(f"CREATE PROCEDURE {name}(x integer) LANGUAGE sql",
                     self.pick(f"{key} quoted", f"AS $$SELECT 1 {rows}$$",
                               f"BEGIN ATOMIC SELECT 1 {rows}; END"))
        self.decorate(key, kind, f"{name}({argument})", "EXECUTE")

    # Tables

    def layout(self, key):
        return self.pick(f"{key} layout", "plain", "plain", "plain", "partitioned", "parent",
                         fixed=True)

    def is_unlogged(self, key):
        return self.layout(key) == "plain" and self.chance(f"{key} unlogged", 8)

    def id_type(self, key):
        return self.pick(f"{key}.id type", *INTEGERS, fixed=self.layout(key) == "partitioned")

    def column_name(self, key):
        name = key.split(".")[1]
        return self.pick(f"{key} name", name, name, name, f"{name}x")

    def id_column(self, table):
        key, type_name = f"{table}.id", self.id_type(table)
        forms = [type_name, SERIALS[type_name]]
        if self.layout(table) == "plain":
            forms += [f"{type_name} GENERATED {when} AS IDENTITY"
                      for when in ("ALWAYS", "BY DEFAULT")]
        column = Column(key, self.column_name(key), plain(type_name))
        return column, f"{column.name} {self.pick(f'{key} form', *forms)} PRIMARY KEY"

    def data_column(self, key, earlier):
        """The column and its definition, or None."""
        family = self.pick(f"{key} family", "number", "number", "text", "enum", "enum", "array",
                           "composite", "generated", fixed=True)
        source = self.pick(f"{key} source", 1, 2, fixed=True)
        name, needs = self.column_name(key), [key]
        if family == "generated":
            # Not a domain: PostgreSQL 15.18 can fail to insert into such a column.
            type_ = plain(self.pick(f"{key} type", *INTEGERS))
        elif family == "number":
            type_ = self.number_type(key)
        elif family == "text":
            type_ = self.text_type(key)
        elif family == "enum":
            type_ = self.enums.get(f"e{source}", Type("text", "text", "text", ("l1", "l2")))
        elif family == "array" and f"e{source}" in self.enums:
            enum = self.enums[f"e{source}"]
            type_ = enum._replace(name=f"{enum.name}[]", family="array")
            needs.append(enum.key)
        elif family == "composite" and f"k{source}" in self.composites:
            type_ = self.composites[f"k{source}"][0]
            needs.append(type_.key)
        else:
            return None

        if family == "generated":
            base = self.pick(f"{key} base", *[column for column in earlier if not column.generated
                                              and column.type.family == "number"])
            return (Column(key, name, type_, generated=True), f"{name} {type_.name} GENERATED "
                    f"ALWAYS AS ({self.call(key, f'{base.name} + 1')}) STORED")
        defaults = [] if family == "composite" else [type_.literal(1), type_.literal(2)]
        if family == "number":
            defaults.append(self.call(key, "3", self.pure + self.readers))
            if sequence := self.pick(f"{key} sequence", None, *self.sequences):
                defaults.append(f"nextval('{sequence.name}')")
        default = self.pick(f"{key} default", None, None, *defaults)
        definition = f"{name} {type_.name}"
        if family == "text" and self.chance(f"{key} collation", 5):
            definition += ' COLLATE "C"'
        if default:
            definition += f" DEFAULT {default}"
        if (default or self.lasts(*needs)) and self.chance(f"{key} required", 3):
            definition += " NOT NULL"
        return Column(key, name, type_), definition

    def table(self, key):
        if not self.has(key):
            return
        layout = self.layout(key)
        name = self.name(key) + self.pick(f"{key} name", "", "", "x")
        parts = [self.id_column(key)]
        for number in (1, 2, 3, 4):
            if self.has(f"{key}.c{number}"):
                parts += filter(None, [self.data_column(f"{key}.c{number}",
                                                        [column for column, _ in parts])])
        for target in ("t1", "t2", "t3", "t4"):
            reference = f"{key}.to_{target}"
            if self.has(target) and self.chance(reference, 4):
                column = Column(reference, self.column_name(reference), plain(self.id_type(target)))
                parts.append((column, f"{column.name} {column.type.name}"))
        table = Relation(key, name, "TABLE", [column for column, _ in parts])
        definitions = [definition for _, definition in parts]
        for check in (f"{key}_check1", f"{key}_check2"):
            if self.chance(check, 3):
                column = self.pick(f"{check} column", *table.columns)
                definitions.append(f"CONSTRAINT {check} CHECK ({self.condition(check, column)})")
        id_name = table.columns[0].name
        if self.chance(f"{key} unique", 5):
            column = self.pick(f"{key} unique column", *table.columns)
            definitions.append(f"CONSTRAINT {key}_unique UNIQUE"
                               f" ({', '.join(dict.fromkeys([column.name, id_name]))})")
        if self.side == B and self.lasts(key) and self.chance(f"{key} spoiled", 25):
            definitions.append(f"CONSTRAINT {key}_spoiled CHECK ({id_name} <> 2)")
            self.spoiled = True

        self.add("CREATE", self.is_unlogged(key) and "UNLOGGED",
                 f"TABLE {name} ({', '.join(definitions)})",
                 f"PARTITION BY RANGE ({id_name})" if layout == "partitioned" else
                 self.pick(f"{key} options", "", "", "WITH (fillfactor = 70)",
                           "WITH (autovacuum_enabled = false)"))
        self.tables.append(table)
        if layout == "partitioned":
            self.table_partitions(table)
        self.insert(table, (1, 2, 3))
        if layout == "parent" and self.has(f"{key}.child"):
            self.child(table)
        self.indexes(table)
        if layout == "plain":
            self.give_away(key, "TABLE", name)
        self.decorate(key, "TABLE", name, "SELECT", "INSERT, UPDATE", f"SELECT ({id_name})")
        column = self.pick(f"{key} described", *table.columns)
        self.decorate(f"{key} column", "COLUMN", f"{name}.{column.name}")
        if self.chance(f"{key} replica", 6):
            self.add(f"ALTER TABLE {name} REPLICA IDENTITY FULL")

    def table_partitions(self, table):
        stem, id_name = self.name(table.key), table.columns[0].name
        self.add(f"CREATE TABLE {stem}_low PARTITION OF {table.name} FOR VALUES FROM (0) TO (10)")
        if self.chance(f"{table.key} high"):
            split = self.chance(f"{table.key} split", fixed=True)
            self.add(f"CREATE TABLE {stem}_high PARTITION OF {table.name} FOR VALUES FROM (10) TO",
                     self.pick(f"{table.key} bound", "(20)", "(20)", "(30)"),
                     split and f"PARTITION BY LIST ({id_name})")
            if split and self.chance(f"{table.key} leaf"):
                self.add(f"CREATE TABLE {stem}_leaf PARTITION OF {stem}_high FOR VALUES IN (11)")
        if self.chance(f"{table.key} rest"):
            self.add(f"CREATE TABLE {stem}_rest PARTITION OF {table.name} DEFAULT")
        if self.chance(f"{table.key} low index", 3):
            self.add(f"CREATE INDEX {table.key}_low_own ON {stem}_low (({id_name} + 1))")

    def child(self, parent):
        key = f"{parent.key}_child"
        own = Column(f"{key}.own", self.column_name(f"{key}.own"), self.number_type(f"{key}.own"))
        child = Relation(key, self.name(parent.key) + "_child", "TABLE", [*parent.columns, own])
        column = self.pick(f"{key}_check column", None, *child.columns)
        check = f", CONSTRAINT {key}_check CHECK ({self.condition(key, column)})" if column else ""
        self.add(f"CREATE TABLE {child.name} ({own.name} {own.type.name}{check})",
                 f"INHERITS ({parent.name})")
        self.tables.append(child)
        self.insert(child, (1, 3))
        self.indexes(child)

    def insert(self, table, rows):
        columns = [column for column in table.columns if not column.generated]

        def value(column, row):
            if column.type.family == "composite":
                return f"'({row}{',' * (self.composites[column.type.key][1] - 1)})'"
            return column.type.literal(row)

        self.add(f"INSERT INTO {table.name} ({', '.join(column.name for column in columns)})",
                 "OVERRIDING SYSTEM VALUE VALUES",
                 ", ".join(f"({', '.join(value(column, row) for column in columns)})"
                           for row in rows))

    def indexes(self, relation):
        for key in (f"{relation.key}_index1", f"{relation.key}_index2"):
            if not self.chance(key, 3):
                continue
            column = self.pick(f"{key} column", *relation.columns)
            element = column.name
            if column.type.family == "number":
                element = f"({self.call(key, element)})"
            unique = relation.kind == "TABLE" and self.chance(f"{key} unique", 4)
            if unique:
                element += f", {relation.columns[0].name}"
            tested = self.pick(f"{key} where", None, *relation.columns)
            self.add("CREATE", unique and "UNIQUE", f"INDEX {key} ON {relation.name} ({element})",
                     tested and f"WHERE {self.condition(f'{key} where', tested)}")
            self.decorate(key, "INDEX", f"{relation.name.split('.')[0]}.{key}")

    def foreign_keys(self, table):
        for column in table.columns:
            for target in self.tables:
                key = f"{table.key}_to_{target.key}"
                if (column.key == f"{table.key}.to_{target.key}" and self.has(f"{column.key} key")
                        and self.is_unlogged(target.key) <= self.is_unlogged(table.key[:2])):
                    self.add(f"ALTER TABLE {table.name} ADD CONSTRAINT {key} FOREIGN KEY",
                             f"({column.name}) REFERENCES {target.name}",
                             self.pick(f"{key} action", "", "", "ON DELETE CASCADE", "DEFERRABLE",
                                       "MATCH FULL ON UPDATE RESTRICT"))

    def row_policies(self, table):
        if self.chance(f"{table.key} security", 3):
            self.add(f"ALTER TABLE {table.name} ENABLE ROW LEVEL SECURITY",
                     self.chance(f"{table.key} forced", 3) and ", FORCE ROW LEVEL SECURITY")
        key = f"{table.key}_policy"
        if not self.chance(key):
            return
        test = self.condition(key, self.pick(f"{key} column", *table.columns),
                              functions=self.pure + self.readers)
        if other := self.pick(f"{key} reads", None, *self.tables, *self.views):
            column = self.pick(f"{key} other column", *other.columns)
            test += (f" AND EXISTS (SELECT FROM {other.name} o"
                     f" WHERE {self.condition(f'{key} other', column, 'o.')})")
        self.add(f"CREATE POLICY {key} ON {table.name}",
                 self.pick(f"{key} command", "", "FOR SELECT", "AS RESTRICTIVE FOR UPDATE"),
                 self.pick(f"{key} role", "", f"TO {GRANTEES[0]}"), f"USING ({test})")
        self.decorate(key, "POLICY", f"{key} ON {table.name}")

    def triggers(self, relation):
        key = f"{relation.key}_trigger"
        handler = self.pick(key, None, None, *self.handlers)
        if not handler or relation.kind == "MATERIALIZED VIEW":
            return
        column = self.pick(f"{key} column", *relation.columns)
        rest = f"ON {relation.name} FOR EACH ROW"
        self.add(f"CREATE TRIGGER {key}",
                 f"INSTEAD OF INSERT {rest}" if relation.kind == "VIEW" else
                 self.pick(f"{key} event", f"BEFORE INSERT {rest}",
                           f"AFTER UPDATE OF {column.name} {rest}",
                           f"AFTER UPDATE {rest} WHEN ({self.condition(key, column, 'NEW.')})"),
                 f"EXECUTE FUNCTION {handler.name}()")
        if relation.kind == "TABLE" and self.chance(f"{key} disabled", 5):
            self.add(f"ALTER TABLE {relation.name} DISABLE TRIGGER {key}")
        self.decorate(key, "TRIGGER", f"{key} ON {relation.name}")

    # Views

    def view(self, key):
        source = self.has(key) and self.pick(f"{key} reads", None, *self.tables, *self.views)
        if not source:
            return
        kind = self.pick(f"{key} kind", "VIEW", "VIEW", "MATERIALIZED VIEW")
        first = source.columns[0]
        columns = [first] + [column for column in source.columns[1:]
                             if self.chance(f"{key} shows {column.key}")]
        outputs = [f"s.{column.name}" for column in columns]
        extra = self.pick(f"{key} extra", None, "call", "aggregate", "cast", "sequence")
        other = self.pick(f"{key} other", source, *self.tables, *self.views)
        if extra == "call":
            outputs.append(self.call(key, f"s.{first.name}", self.pure + self.readers))
        elif extra == "cast":
            enum = self.pick(f"{key} enum", None, *self.enums.values())
            outputs.append(f"length('{self.spare_label(key, enum)}'::{enum.name}::text)" if enum
                           else f"s.{first.name}::{self.number_type(key).name}")
        elif extra == "sequence":
            sequence = self.pick(f"{key} sequence", None, *self.sequences)
            outputs.append(f"(SELECT last_value FROM {sequence.name})" if sequence else "1")
        elif extra:
            function = self.aggregates[0].name if self.aggregates else "max"
            outputs.append(f"(SELECT {function}(o.{other.columns[0].name}::integer)"
                           f" FROM {other.name} o)")
        if extra:
            outputs[-1] = f"({outputs[-1]})::bigint AS of_{key}"
            columns.append(Column(f"{key}.extra", f"of_{key}", plain("bigint")))
        tested = self.pick(f"{key} where", None, *source.columns)
        view = Relation(key, self.name(key), kind, columns)
        options = "fillfactor = 80" if kind != "VIEW" else "security_barrier = true"
        # Grouping by the primary key alone makes the view depend on that constraint.
        grouped = (source.kind == "TABLE" and self.layout(source.key[:2]) != "parent"
                   and self.chance(f"{key} grouped", 4))
        self.add(f"CREATE {kind} {view.name}",
                 self.chance(f"{key} options", 4) and f"WITH ({options})",
                 f"AS SELECT {', '.join(outputs)} FROM {source.name} s",
                 tested and f"WHERE {self.condition(f'{key} where', tested, 's.')}",
                 grouped and f"GROUP BY s.{first.name}")
        self.views.append(view)
        if kind != "VIEW":
            self.indexes(view)
        self.decorate(key, kind, view.name, "SELECT")
        self.decorate(f"{key} column", "COLUMN", f"{view.name}.{first.name}")
