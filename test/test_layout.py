"""The source keeps to docs/architecture.md, and the functions to docs/reference.md."""

import graphlib
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.build import CHECKOUT

SRC = CHECKOUT / "src"
SOURCES = sorted(SRC.rglob("*.[ch]"))

# A file may use only its own folder and those before it.  The module's entry point may use all.
LAYERS = [".", "server", "types", "schema", "formats", "diff", "merge", "convert", "conform",
          "compare", "plan", "migrate", "migrate/objects", "migrate/table", "run", "online",
          "views", "write", "load", "release", "contract"]

# Files that call each other because what they handle contains itself.  Each counts as its partner.
RECURSION = {"convert/parse.c": "convert/value.c"}


def name_of(path):
    return str(path.relative_to(SRC))


def layer(name):
    return len(LAYERS) if name == "reconcile.c" else LAYERS.index(str(Path(name).parent))


def upward(uses):
    return sorted((user, used) for user, used in uses if layer(used) > layer(user))


def assert_no_circle(uses):
    graph = graphlib.TopologicalSorter()
    for user, used in uses:
        if user != used:
            graph.add(user, used)
    graph.prepare()  # This raises a CycleError, which lists the files of the circle.


@pytest.fixture(scope="module")
def symbols(stage):
    """For each source file, the symbols that its built object defines and those that it needs."""
    def listed(*options):
        objects = [name_of(path.with_suffix(".o")) for path in SOURCES if path.suffix == ".c"]
        output = subprocess.check_output(["nm", "--portability", "-A", *options, *objects],
                                         cwd=stage.build.directory / "src", text=True)
        return [(f"{stem}.c", symbol)
                for stem, symbol in re.findall(r"^(\S+)\.o: (\S+)", output, re.M)]

    needed = {}
    for name, symbol in listed("--undefined-only"):
        needed.setdefault(name, []).append(symbol)
    return {symbol: name for name, symbol in listed("--defined-only", "--extern-only")}, needed


@pytest.fixture(scope="module")
def calls(symbols):
    defined, needed = symbols
    calls = {(user, defined[symbol]) for user in needed for symbol in needed[user]
             if symbol in defined}
    assert ("run/runner.c", "plan/print.c") in calls
    return calls


def test_includes_go_one_way():
    includes = {(name_of(path), name) for path in SOURCES
                for name in re.findall(r'^#include "(.*)"', path.read_text(), re.M)
                if (SRC / name).exists()}
    assert ("plan/plan.h", "plan/step.h") in includes
    assert upward(includes) == []
    assert_no_circle(includes)


def test_a_folder_calls_only_those_before_it(calls):
    assert upward(calls) == []


def test_only_true_recursion_makes_files_call_each_other(calls):
    assert all((one, other) in calls and (other, one) in calls for one, other in RECURSION.items())
    assert_no_circle((RECURSION.get(user, user), RECURSION.get(used, used)) for user, used in calls)


def test_generated_sql_calls_only_the_folders_before_it(symbols, conn):
    defined, _ = symbols
    functions = conn.execute("""
        SELECT proname, prosrc FROM pg_proc
        WHERE pronamespace = 'reconcile'::regnamespace AND probin IS NOT NULL""").fetchall()
    printed = {(name_of(path), name) for path in SOURCES
               for name in re.findall(r'"[^"\n]*reconcile\.(\w+)\(', path.read_text())}
    # This file puts the name together from parts.
    printed.add(("convert/conversion.c", "convert"))
    calls = {(user, defined[symbol]) for user, name in printed for function, symbol in functions
             if function == name}
    assert ("views/view.c", "conform/conform_functions.c") in calls
    assert upward(calls) == []


def test_no_two_files_have_the_same_name():
    assert [name for name, count in Counter(path.name for path in SOURCES).items()
            if count > 1] == []


def test_the_architecture_lists_the_folders_in_this_order():
    page = (CHECKOUT / "docs/architecture.md").read_text()
    assert re.findall(r"^\| `([a-z/]+)/` \|", page, re.M) == LAYERS[1:]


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
