"""Lists one change of each kind in plain SQL. A test requests the table that results from it."""

import json
from collections import namedtuple
from typing import NamedTuple

from . import catalog
from .pairs import reset
from .tables import PARTITIONS

# t has the columns id and a, and three rows; in a's value, # is the row's number.
Change = namedtuple("Change", "column value setup change partitionable", defaults=[True])
Goal = namedtuple("Goal", "document definition")


def alter(*commands):
    return "ALTER TABLE t " + ", ".join(commands)


def on_integer(setup, change, partitionable=True):
    return Change("int", "#", setup, change, partitionable)


# What ALTER TYPE must carry over, even where it does not rewrite.
CARRIED = {
    "bare": "",
    "index": "CREATE INDEX i ON t (a)",
    "hash index": "CREATE INDEX i ON t USING hash (a)",
    "included": "CREATE INDEX i ON t (id) INCLUDE (a)",
    "partial index": "CREATE INDEX i ON t (id) WHERE a IS NOT NULL",
    "key": alter("ADD CONSTRAINT k UNIQUE (id, a)"),
    "check": alter("ADD CONSTRAINT c CHECK (a IS NOT NULL)"),
    "unvalidated check": alter("ADD CONSTRAINT c CHECK (a IS NOT NULL) NOT VALID"),
    "foreign key": "CREATE TABLE up AS SELECT a FROM t; ALTER TABLE up ADD PRIMARY KEY (a); " +
                   alter("ADD CONSTRAINT f FOREIGN KEY (a) REFERENCES up"),
    "incoming key": "ALTER TABLE t ADD UNIQUE (id, a); CREATE TABLE down AS TABLE t; "
                    "ALTER TABLE down ADD FOREIGN KEY (id, a) REFERENCES t (id, a)",
}


class Retype(NamedTuple):
    """A column's type before and after, and its value, in which # is the row's number."""

    old: str
    new: str
    value: str


RETYPES = [
    Retype("varchar(10)", "varchar(20)", "v#"),
    Retype("varchar(10)", "text", "v#"),
    Retype("text", "varchar", "v#"),
    Retype("text", 'text COLLATE "C"', "v#"),
    Retype("varchar(20)", "varchar(10)", "v#"),
    Retype("char(4)", "char(8)", "v#"),
    Retype("lib.label", "text", "v#"),
    Retype("varchar(10)", "lib.label", "v#"),
    Retype("int", "bigint", "#"),
    Retype("int", "lib.amount", "#"),
    Retype("lib.positive", "int", "#"),
    Retype("int", "lib.positive", "#"),
    Retype("numeric(8,2)", "numeric(12,2)", "#.5"),
    Retype("numeric(8,2)", "numeric(12,4)", "#.5"),
    Retype("numeric(8,2)", "numeric", "#.5"),
    Retype("timestamp", "timestamptz", "202#-01-01"),
    Retype("timestamptz", "timestamp", "202#-01-01"),
    Retype("timestamp(0)", "timestamp(3)", "202#-01-01"),
    Retype("timestamp(3)", "timestamptz", "202#-01-01"),
    Retype("timestamp", "timestamp(6)", "202#-01-01"),
    Retype("interval(0)", "interval", "# days"),
    Retype("cidr", "inet", "10.0.0.#"),
    Retype("varbit(8)", "varbit(16)", "x#"),
    Retype("varchar(10)[]", "varchar(20)[]", "{v#}"),
    Retype("varchar(10)[]", "text[]", "{v#}"),
    Retype("varchar(10)[]", "varchar[]", "{v#}"),
]

KEY = alter("ADD CONSTRAINT k PRIMARY KEY (id)")
UNIQUE = alter("ADD CONSTRAINT u UNIQUE (id, a)")
CHECK = alter("ADD CONSTRAINT c CHECK (a > 0)")
PROOF = alter("ADD CONSTRAINT c CHECK (a IS NOT NULL)")
FOREIGN = alter("ADD CONSTRAINT f FOREIGN KEY (a) REFERENCES lib.numbers")
INDEX = "CREATE INDEX i ON t (a)"
NOT_NULL = alter("ALTER a SET NOT NULL")
DOWN = "CREATE TABLE down AS TABLE t; ALTER TABLE down ADD CONSTRAINT d FOREIGN KEY (id) " \
       "REFERENCES t (id)"
VIEWS = """
    CREATE VIEW v AS SELECT a FROM t; COMMENT ON VIEW v IS 'x'; COMMENT ON COLUMN v.a IS 'y';
    GRANT SELECT ON v TO PUBLIC; ALTER VIEW v ALTER a SET DEFAULT NULL;
    CREATE MATERIALIZED VIEW m AS SELECT a FROM v; CREATE INDEX mi ON m (a);
    CREATE POLICY p ON t USING (a IS NOT NULL); COMMENT ON POLICY p ON t IS 'z';
    CREATE TRIGGER g AFTER UPDATE OF a ON t FOR EACH ROW EXECUTE FUNCTION lib.pass();
    ALTER TABLE t DISABLE TRIGGER g; COMMENT ON TRIGGER g ON t IS 'w'"""

CHANGES = {
    **{f"add {column}": on_integer("", alter(f"ADD b {column}"), "IDENTITY" not in column)
       for column in (
           "text", "int DEFAULT 7", "int NOT NULL DEFAULT 7", "timestamptz NOT NULL DEFAULT now()",
           "float8 DEFAULT random()", "uuid NOT NULL DEFAULT gen_random_uuid()", "serial",
           "int GENERATED ALWAYS AS IDENTITY", "int GENERATED ALWAYS AS (a * 2) STORED",
           "lib.amount DEFAULT 7", "lib.positive", "lib.positive[]", "lib.mood DEFAULT 'v1'",
           "float8 DEFAULT CASE WHEN false THEN random() ELSE 1 END")},
    "drop a column": on_integer(INDEX, alter("DROP a")),
    "set a default": on_integer("", alter("ALTER a SET DEFAULT 7")),
    "drop a default": on_integer(alter("ALTER a SET DEFAULT 7"), alter("ALTER a DROP DEFAULT")),
    "describe": on_integer("", "COMMENT ON TABLE t IS 'x'; COMMENT ON COLUMN t.a IS 'y'"),
    "allow NULL": on_integer(NOT_NULL, alter("ALTER a DROP NOT NULL")),
    "NOT NULL": on_integer("", NOT_NULL),
    "NOT NULL on a composite": Change("lib.pair", "(#,)", "", NOT_NULL),
    "NOT NULL, proven": on_integer(PROOF, NOT_NULL),
    "NOT NULL, proven in part": on_integer(
        alter("ADD CONSTRAINT c CHECK (a IS NOT NULL AND id > 0)"), NOT_NULL),
    "NOT NULL, not proven": on_integer(CHECK, NOT_NULL),
    "NOT NULL, proof unvalidated": on_integer(f"{PROOF} NOT VALID", NOT_NULL),
    "NOT NULL, proof dropped": on_integer(PROOF, f"{NOT_NULL}, DROP CONSTRAINT c"),
    "NOT NULL, proof on a composite": Change("lib.pair", "(#,x)", PROOF, NOT_NULL),
    "NOT NULL and wider": Change("varchar(5)", "v#", "", f"{NOT_NULL}, ALTER a TYPE text"),
    "stop generating": on_integer(alter("ADD b int GENERATED ALWAYS AS (a * 2) STORED"),
                                  alter("ALTER b DROP EXPRESSION")),
    "generate otherwise": on_integer(alter("ADD b int GENERATED ALWAYS AS (a * 2) STORED"),
                                     alter("DROP b", "ADD b int GENERATED ALWAYS AS (a) STORED")),
    "become an identity": on_integer("", f"{NOT_NULL}, ALTER a ADD GENERATED ALWAYS AS IDENTITY"),
    "become serial": on_integer("", alter("DROP a", "ADD a serial")),
    "serial to identity": Change("serial", "#", "", alter(
        "ALTER a DROP DEFAULT") + "; DROP SEQUENCE t_a_seq; " + alter(
        "ALTER a ADD GENERATED ALWAYS AS IDENTITY")),
    "widen a serial": Change("serial", "#", "", alter("DROP a", "ADD a bigserial")),
    **{name: Change("int GENERATED BY DEFAULT AS IDENTITY", "#", "", alter(*commands))
       for name, commands in {
           "identity always": ["ALTER a SET GENERATED ALWAYS"],
           "identity options": ["ALTER a SET INCREMENT 5"],
           "drop an identity": ["ALTER a DROP IDENTITY"],
           "identity to serial": ["DROP a", "ADD a serial"]}.items()},
    "many rewrites": on_integer(INDEX + "; " + alter("ADD s text DEFAULT '1'"), alter(
        "ALTER a TYPE bigint", "ALTER s DROP DEFAULT", "ALTER s TYPE int USING s::int",
        "ADD b serial", "ADD c lib.positive DEFAULT 1", "ADD d float8 DEFAULT random()",
        "ADD e int GENERATED ALWAYS AS (id + 1) STORED")),
    "under dependents": Change("varchar(5)", "v#", VIEWS, (
        "DROP VIEW v CASCADE; DROP POLICY p ON t; DROP TRIGGER g ON t; "
        f"{alter('ALTER a TYPE varchar(9)')}; {VIEWS}")),
    "add an index": on_integer("", INDEX),
    "add two indexes": on_integer("", f"{INDEX}; CREATE UNIQUE INDEX j ON t (id) WHERE a > 0"),
    "drop an index": on_integer(INDEX, "DROP INDEX i"),
    "rename an index": on_integer(INDEX, "ALTER INDEX i RENAME TO j"),
    "redefine an index": on_integer(f"{INDEX}; COMMENT ON INDEX i IS 'x'",
                                    "DROP INDEX i; CREATE INDEX i ON t (a DESC)"),
    "add a primary key": on_integer("", KEY),
    "add a key on a nullable column": on_integer("", alter("ADD CONSTRAINT k PRIMARY KEY (id, a)")),
    "add a key on a new column": on_integer("", alter("ADD b int DEFAULT 1",
                                                      "ADD CONSTRAINT k PRIMARY KEY (id, b)")),
    "drop the primary key": on_integer(KEY, alter("DROP CONSTRAINT k")),
    "rename the primary key": on_integer(KEY, alter("RENAME CONSTRAINT k TO l")),
    "widen the primary key": on_integer(KEY, alter("DROP CONSTRAINT k",
                                                   "ADD CONSTRAINT k PRIMARY KEY (id, a)")),
    "replace a key that is referred to": on_integer(f"{KEY}; {DOWN}", (
        "DROP TABLE down; " + alter("DROP CONSTRAINT k", "ADD CONSTRAINT k PRIMARY KEY (id) "
                                    "INCLUDE (a)") + f"; {DOWN}")),
    "add a unique constraint": on_integer("", UNIQUE),
    "defer a unique constraint": on_integer(
        UNIQUE, f"{alter('DROP CONSTRAINT u')}; {UNIQUE} DEFERRABLE INITIALLY DEFERRED"),
    "add a check": on_integer("", CHECK),
    "add a check, not valid": on_integer("", f"{CHECK} NOT VALID"),
    "validate a check": on_integer(f"{CHECK} NOT VALID", alter("VALIDATE CONSTRAINT c")),
    "redefine a check": on_integer(CHECK, f"{alter('DROP CONSTRAINT c')}; {PROOF}"),
    "rename a check": on_integer(CHECK, alter("RENAME CONSTRAINT c TO d")),
    "drop a check": on_integer(CHECK, alter("DROP CONSTRAINT c")),
    "add a foreign key": on_integer("", FOREIGN),
    "add a foreign key, not valid": on_integer("", f"{FOREIGN} NOT VALID", False),
    "validate a foreign key": on_integer(f"{FOREIGN} NOT VALID", alter("VALIDATE CONSTRAINT f"),
                                         False),
    "redefine a foreign key": on_integer(
        FOREIGN, f"{alter('DROP CONSTRAINT f')}; {FOREIGN} ON DELETE CASCADE"),
    "drop a foreign key": on_integer(FOREIGN, alter("DROP CONSTRAINT f")),
    "refer to itself": on_integer("", f"{KEY}, ADD CONSTRAINT f FOREIGN KEY (a) REFERENCES t"),
    "add an exclusion": on_integer("", alter("ADD CONSTRAINT x EXCLUDE (a WITH =)"), False),
}


def retypes(old, new, value):
    """Bit strings have no hash index, and the server cannot recheck a foreign key of arrays."""
    impossible = ["hash index"] * ("bit" in old) + ["foreign key", "incoming key"] * ("[]" in old)
    return {name: Change(old, value, setup, alter(f"ALTER a TYPE {new}"))
            for name, setup in CARRIED.items() if name not in impossible}


def create(conn, change, partitioned):
    values = ", ".join(f"({row}, '{change.value.replace('#', str(row))}')" for row in (1, 2, 3))
    reset(conn, f"CREATE TABLE t (id int NOT NULL, a {change.column})" +
          f" PARTITION BY RANGE (id); {PARTITIONS}" * partitioned +
          f"; INSERT INTO t VALUES {values}; {change.setup}")


def goal(conn, change):
    """Makes the change by hand, looks at the result, and takes it back."""
    with conn.transaction(force_rollback=True):
        conn.execute(change.change or "SELECT")
        document, = conn.execute("SELECT reconcile.schema_of('t')").fetchone()
        return Goal(json.dumps(document), catalog.definition(conn))
