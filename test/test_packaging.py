"""Tests that the files that name the release agree with the extension."""

import json
import re

from harness.build import CHECKOUT


def test_one_version_everywhere(conn):
    version, = conn.execute(
        "SELECT extversion FROM pg_extension WHERE extname = 'reconcile'").fetchone()
    meta = json.loads((CHECKOUT / "META.json").read_text())
    debian = re.match(r"reconcile \((.*)-\d+\)", (CHECKOUT / "debian/changelog").read_text())
    assert {meta["version"], meta["provides"]["reconcile"]["version"], debian[1]} == {version}
