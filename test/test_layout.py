"""The source keeps to docs/architecture.md, and the functions to docs/reference.md."""

import re

from harness.build import CHECKOUT

LAYERS = ["", "server", "types", "schema", "formats", "diff", "migrate", "conform", "contract"]
SOURCES = sorted(CHECKOUT.glob("src/*.[ch]")) + sorted(CHECKOUT.glob("src/*/*.[ch]"))


def folder(path):
    return path.parent.name if path.parent.name != "src" else ""


def test_a_folder_includes_only_those_above_it():
    includes = [(path, name) for path in SOURCES if path.name != "reconcile.c"
                for name in re.findall(r'^#include "(\w+)/', path.read_text(), re.M)
                if name in LAYERS]
    assert len(includes) > 100
    assert [(path.name, name) for path, name in includes
            if LAYERS.index(name) > LAYERS.index(folder(path))] == []


def test_only_compat_h_tests_the_server_version():
    assert [path.name for path in SOURCES if "PG_VERSION_NUM" in path.read_text()] == ["compat.h"]


def test_the_reference_has_every_public_function_with_its_arguments(conn):
    page = (CHECKOUT / "docs/reference.md").read_text().replace(
        "…", "column_policy text, type_policy text, char_policy text, on_error text")
    documented = {(name, tuple(argument.split()[0] for argument in arguments.split(", ")))
                  for name, arguments in re.findall(r"^\| `(\w+)\((.*?)\)`", page, re.M)}
    functions = conn.execute("""
        SELECT proname, coalesce(proargnames[:pronargs], '{}'), obj_description(oid, 'pg_proc')
        FROM pg_proc WHERE pronamespace = 'reconcile'::regnamespace""").fetchall()

    assert [name for name, _, comment in functions if comment is None] == []
    assert documented == {(name, tuple(arguments)) for name, arguments, comment in functions
                          if not comment.startswith(("internal:", "planner support:"))}
