"""Tests that whole schemas show no false differences.

The schemas are application.sql and each schemas/*.sql of the sample files.
"""

import re
from pathlib import Path

import pytest
from psycopg.types.json import Jsonb

TABLES = """
    SELECT format('%I.%I', nspname, relname), reconcile.schema_of(c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND nspname !~ '^(pg_|information_schema$|reconcile$)'"""

SESSIONS = [
    "RESET ALL",
    "SET search_path = ''; SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Kathmandu';"
    "SET IntervalStyle = sql_standard; SET extra_float_digits = -3; SET bytea_output = escape",
    "SELECT set_config('search_path', string_agg(quote_ident(nspname), ','), false)"
    " FROM pg_namespace WHERE nspname !~ '^pg_'; SET DateStyle = German;"
    "SET IntervalStyle = iso_8601; SET quote_all_identifiers = on;"
    "SET standard_conforming_strings = off",
]

# Judged without the extension. A serial's default names its own sequence; DEFAULT NULL is none.
CATALOG = r"""
    SELECT format('%%I %%s', attname, concat_ws(' ', format_type(atttypid, atttypmod), attnotnull,
        attcollation, attidentity, attgenerated, col_description(attrelid, attnum),
        substring(pg_get_expr(adbin, adrelid), '^(?!NULL::)("?nextval|(?!"?nextval).*)')))
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = %(t)s::regclass AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT concat_ws(' ', indisunique, indisprimary, indnatts, indclass, indoption, indpred IS NULL)
    FROM pg_index WHERE indrelid = %(t)s::regclass
    UNION ALL
    SELECT concat_ws(' ', contype, convalidated, condeferred, confupdtype, confdeltype)
    FROM pg_constraint WHERE conrelid = %(t)s::regclass AND contype NOT IN ('n', 't')
    ORDER BY 1"""

NAME = r'(?:"[^"]+"|\w+)'
TABLE = rf"(?P<table>{NAME}\.{NAME})"
COLUMN = re.compile(
    rf"(?P<name>{NAME}) (?P<type>.+?)(?: DEFAULT (?P<default>.+?)| GENERATED ALWAYS AS"
    rf" (?P<generated>.+) STORED)?(?P<required>(?: CONSTRAINT {NAME})? NOT NULL)?"
    rf"(?: COLLATE (?P<collation>{NAME}\.{NAME}))?", re.S)


class Dump:
    """The documents that a person would copy out of pg_dump's text."""

    def __init__(self, text):
        self.documents = {}
        alter = rf"ALTER TABLE (?:ONLY )?{TABLE}\s+"
        for pattern, read in (
            (rf"CREATE (?:UNLOGGED )?TABLE {TABLE} \((?P<body>.*?)\n\)(?P<tail>.*?)", self.table),
            (rf"{alter}ALTER COLUMN (?P<name>{NAME}) SET DEFAULT (?P<default>.*?)", self.default),
            (rf"{alter}ALTER COLUMN (?P<name>{NAME}) ADD GENERATED (?P<when>[A-Z ]+) AS IDENTITY"
             r"(?P<options>.*?)", self.identity),
            (rf"{alter}ADD CONSTRAINT (?P<name>{NAME}) (?P<definition>.*?)", self.constraint),
            (rf"CREATE (?P<unique>UNIQUE )?INDEX (?P<name>{NAME}) ON (?:ONLY )?{TABLE}"
             r" (?P<definition>.*?)", self.index),
            (rf"COMMENT ON COLUMN {TABLE}\.(?P<name>{NAME}) IS '(?P<text>.*?)'", self.comment),
        ):
            for match in re.finditer(rf"^{pattern};$", text, re.M | re.S):
                parts = match.groupdict()
                if "name" in parts:
                    parts["name"] = parts["name"].strip('"')
                if read == self.table:
                    read(**parts)
                elif document := self.documents.get(parts.pop("table")):
                    read(document, **parts)

    def table(self, table, body, tail):
        if "INHERITS" in tail:
            return  # the dump does not list all its columns
        partitioning = re.search("PARTITION BY (.*)", tail)
        document = self.documents[table] = {
            "fields": [], "primaryKey": [], "indexes": [], "constraints": [],
            "partitionBy": partitioning and partitioning[1]}
        for line in re.split(r",\n    (?=\S)", body.strip()) if body else ():
            if line.startswith("CONSTRAINT "):
                name, definition = re.fullmatch(rf"\w+ ({NAME}) (.*)", line, re.S).groups()
                self.constraint(document, name.strip('"'), definition)
                continue
            field = {key: text for key, text in COLUMN.fullmatch(line).groupdict().items() if text}
            field.update(name=field["name"].strip('"'), nullable=not field.pop("required", None))
            if "collation" in field:
                field["collation"] = field["collation"].removeprefix("pg_catalog.").strip('"')
            document["fields"].append(field)

    @staticmethod
    def field(document, name):
        return next(field for field in document["fields"] if field["name"] == name)

    def default(self, document, name, default):
        self.field(document, name)["default"] = default

    def identity(self, document, name, when, options):
        numbers = re.findall(r"(START|INCREMENT|MIN|MAX|CACHE)[A-Z ]* (-?\d+)", options)
        sequence = {key.lower(): int(number) for key, number in numbers}
        self.field(document, name).update(identity=when.lower(), sequence=sequence)

    def comment(self, document, name, text):
        self.field(document, name)["description"] = text.replace("''", "'")

    def constraint(self, document, name, definition):
        if definition.startswith("PRIMARY KEY"):
            document["primaryKey"] = {"name": name, "definition": definition, "columns": [
                column.strip('"') for column in re.findall(NAME, definition.split(")")[0][12:])]}
        else:
            document["constraints"].append({"name": name, "definition": definition})

    def index(self, document, unique, name, definition):
        document["indexes"].append({"name": name, "unique": bool(unique), "definition": definition})


def differences(conn, documents):
    """A partition's inherited objects are listed as extra, but never required."""
    query = "SELECT path, change, actual, requested FROM reconcile.diff(%s::text, %s, 'STRICT')"
    return [(table, *row) for table, document in documents.items()
            for row in conn.execute(query + " WHERE required", [table, Jsonb(document)])]


def check_sessions(conn, documents):
    for session in SESSIONS:
        conn.execute(session)
        assert differences(conn, documents) == [], session
        printed_there = dict(conn.execute(TABLES).fetchall())
        conn.execute("RESET ALL")
        assert differences(conn, printed_there) == [], session


def check_copies(conn, documents):
    """One copy beside the table, where its indexes' names are taken, and one in another schema."""
    for number, (table, document) in enumerate(documents.items()):
        with conn.transaction(force_rollback=True):
            conn.execute(SESSIONS[number % len(SESSIONS)])
            conn.execute("CREATE SCHEMA copies")
            for copy in (re.match(NAME, table)[0] + ".a_copy", "copies.a_copy"):
                conn.execute("SELECT reconcile.migrate(%s::text, %s)", [copy, Jsonb(document)])
                assert differences(conn, {copy: document}) == [], table
                found, wanted = (conn.execute(CATALOG, {"t": t}).fetchall() for t in (copy, table))
                assert found == wanted, table


def check_schema(db, restored):
    """Returns the number of tables, and of those that the dump spells out."""
    documents = dict(db.conn.execute(TABLES).fetchall())
    dump = db.pg_dump("--schema-only")
    spelled = Dump(dump).documents
    restored.psql(dump)

    check_sessions(db.conn, documents)
    for conn in (db.conn, restored.conn):
        assert differences(conn, documents) == []
        assert differences(conn, spelled) == []
    assert differences(db.conn, dict(restored.conn.execute(TABLES).fetchall())) == []
    check_copies(db.conn, documents)
    return len(documents), len(spelled)


def test_our_schema(db, new_database):
    db.psql(Path(__file__).with_name("application.sql").read_text())
    assert check_schema(db, new_database(extension=False)) == (14, 13)


def test_shared_schemas(new_database, shared):
    """What needs an extension that this server lacks is left out of a schema."""
    paths = sorted(shared.glob("schemas/*.sql"))
    if not paths:
        pytest.skip(f"needs applications' schemas as {shared}/schemas/*.sql")
    for path in paths:
        db = new_database()
        db.psql(path.read_text(), "-v", "ON_ERROR_STOP=0")
        tables, spelled = check_schema(db, new_database(extension=False))
        print(f"{path.name}: {tables} tables, {spelled} of them also as the dump spells them")
        assert spelled > 0
