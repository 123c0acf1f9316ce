"""Runs a check on each case of a table {name: case}, so that a failure names its case."""

import os
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

import psycopg
import pytest

Case = TypeVar("Case")


def each_case(cases: Mapping[str, object], slow: Collection[str] = ()) -> pytest.MarkDecorator:
    """Decorates a test so that it runs once for each case, which it gets as the argument `case`.

    The cases that slow names get the mark of that name.
    """
    return pytest.mark.parametrize("case", [
        pytest.param(case, id=name, marks=[pytest.mark.slow] if name in slow else [])
        for name, case in cases.items()])


def for_each(cases: Mapping[str, Case], check: Callable[[Case], object]) -> None:
    """Calls check on each case in order, and then fails with the names of all that failed.

    Unlike with each_case, the cases share one database. That is quicker for a long table.
    """
    failures = []
    for name, case in cases.items():
        try:
            check(case)
        except (AssertionError, psycopg.Error) as error:
            failures.append(f"=== {name}: {error}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


def seed_range(rounds: int) -> range:
    """The seeds of a property test: so many from 0 on, unless the environment says otherwise."""
    first = int(os.environ.get("RECONCILE_SEED", 0))
    return range(first, first + int(os.environ.get("RECONCILE_ROUNDS", rounds)))
