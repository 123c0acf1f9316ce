"""Tests that the files that name the release agree with the extension."""

import json
import re

from harness.build import CHECKOUT


def test_every_way_to_build_installs_libyaml():
    assert "-lyaml" in (CHECKOUT / "Makefile").read_text()
    for name in "debian/control", "debian/control.in":
        assert re.search(r"^Build-Depends:.* libyaml-dev", (CHECKOUT / name).read_text(), re.M)
    assert re.search(r"^packages=.* libyaml-dev", (CHECKOUT / "test/with-packages").read_text(),
                     re.M)


def test_one_version_everywhere(conn):
    version, = conn.execute(
        "SELECT extversion FROM pg_extension WHERE extname = 'reconcile'").fetchone()
    meta = json.loads((CHECKOUT / "META.json").read_text())
    debian = re.match(r"reconcile \((.*)-\d+\)", (CHECKOUT / "debian/changelog").read_text())
    assert {meta["version"], meta["provides"]["reconcile"]["version"], debian[1]} == {version}
