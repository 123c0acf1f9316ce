"""Shorthand for planning and deploying blueprints, and for judging the result by pg_dump."""

import re

import psycopg
import pytest
from psycopg.rows import namedtuple_row
from psycopg.types.json import Jsonb

from harness.queries import value


def call(conn, function, blueprint, policy="STRICT", **arguments):
    """Calls one of the functions on a blueprint, and returns its rows."""
    named = "".join(f", {name} => %s" for name in arguments)
    verb = "CALL" if function == "deploy" else "SELECT * FROM"
    cursor = conn.cursor(row_factory=namedtuple_row).execute(
        f"{verb} reconcile.{function}(%s, %s{named})",
        [Jsonb(blueprint), policy, *arguments.values()])
    return cursor.fetchall() if cursor.description else None


def deploy(conn, blueprint, policy="STRICT", **arguments):
    call(conn, "deploy", blueprint, policy, **arguments)


def refusal(conn, function, blueprint, policy="STRICT", **arguments):
    """The diagnostics of the error that the call must raise."""
    with pytest.raises(psycopg.DatabaseError) as error:
        call(conn, function, blueprint, policy, **arguments)
    return error.value.diag


def blueprint_of(conn):
    return value(conn, "SELECT reconcile.blueprint_of()")


def previous(conn):
    return value(conn, "SELECT previous FROM reconcile.deployments ORDER BY id DESC")


def entry(entries, name):
    """The entry of a list that has this name, in any schema."""
    found, = (one for one in entries if one["name"].split(".")[-1] == name)
    return found


def dump(db):
    """The statements of the schema's dump, whatever their order and that of the columns."""
    text = re.sub(r"^(--|\\|SET ).*\n", "", db.pg_dump("--schema-only"), flags=re.M)
    return sorted("\n".join(sorted(line.rstrip(",") for line in statement.split("\n") if line))
                  for statement in text.split(";\n"))
