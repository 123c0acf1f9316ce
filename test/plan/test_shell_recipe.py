"""Runs the shell recipe for online migrations, as docs/migrations.md has it."""

import os
import re
import subprocess

import pytest

from harness.build import CHECKOUT
from harness.queries import column

RECIPE, = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/migrations.md").read_text(), re.S)


@pytest.mark.parametrize("fields, works", [
    pytest.param('[{"name": "note", "type": "text"}]', True, id="a good plan"),
    pytest.param('[{"name": "note", "type": "no such type"}]', False, id="planning fails"),
    pytest.param('[{"name": "note", "type": "text", "nullable": false}]', False,
                 id="a step fails")])
def test_the_recipe_fails_unless_the_table_was_migrated(db, stage, tmp_path, fields, works):
    db.conn.execute("CREATE TABLE orders AS SELECT 1 AS id")
    (tmp_path / "orders.json").write_text(fields)
    info = db.conn.info
    run = subprocess.run(["bash", "-c", RECIPE], cwd=tmp_path, capture_output=True, text=True, env={
        "PATH": f"{stage.build.config('bindir')}:{os.environ['PATH']}", "PGHOST": info.host,
        "PGPORT": str(info.port), "PGUSER": info.user, "PGDATABASE": info.dbname})
    assert (run.returncode == 0) == works, run.stderr
    assert column(db.conn, "SELECT to_jsonb(orders) ? 'note' FROM orders") == [works]
