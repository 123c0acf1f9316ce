"""Tests the faults of 0.1.0 against their right results, from the shared cases/faults.json."""

import json
import os
from pathlib import Path

import psycopg
import pytest

from harness.build import CHECKOUT

# The cases are read while the tests are collected, before the fixture `shared` can be asked.
FILE = Path(os.environ.get("RECONCILE_SHARED") or CHECKOUT.parent / "shared") / "cases/faults.json"


def cases():
    if not FILE.is_file():
        skip = pytest.mark.skip(reason=f"needs {FILE}; set RECONCILE_SHARED")
        return [pytest.param(None, id="all", marks=skip)]
    return [pytest.param(case, id=case["id"]) for case in json.loads(FILE.read_text())]


@pytest.mark.parametrize("case", cases())
def test_fault(conn, case):
    conn.execute(case["before"])
    severities = []
    conn.add_notice_handler(lambda notice: severities.append(notice.severity_nonlocalized))

    assert case["expect"] in ("succeeds", "warns", "refuses")
    refuses = case["expect"] == "refuses"
    for statement in case["run"][:-1] if refuses else case["run"]:
        conn.execute(statement)
    if refuses:
        with pytest.raises(psycopg.DatabaseError) as refusal:
            conn.execute(case["run"][-1])
        assert refusal.value.sqlstate not in (None, "XX000"), refusal.value
    if case["expect"] == "warns":
        assert "WARNING" in severities, case["about"]

    assert conn.execute(case["check"]).fetchall() == [(True,)], case["about"]
