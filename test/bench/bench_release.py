"""plan_all against pg_dump, and creating a whole application against psql running that dump."""

import copy
import os
import subprocess
from typing import Any

from psycopg.types.json import Jsonb

from common import connect, measure, report

TABLES = max(100, round(1_000 * float(os.environ.get("BENCH_SCALE", "1"))))

TABLE = """
    CREATE TABLE t{0} (id bigserial PRIMARY KEY, parent bigint REFERENCES t{1}, state state,
        name varchar(80) NOT NULL, note text, total numeric(12,2) DEFAULT 0 CHECK (total >= 0),
        created timestamptz NOT NULL DEFAULT now(), flag boolean, count integer, data jsonb);
    CREATE INDEX ON t{0} (parent);"""
VIEW = """
    CREATE VIEW v{0} AS SELECT a.id, a.name, b.total FROM t{0} a JOIN t{1} b ON b.id = a.parent
        WHERE a.state = 'new';"""
FUNCTION = """
    CREATE FUNCTION f{0}() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN new.created = now(); RETURN new; END';
    CREATE TRIGGER touch BEFORE UPDATE ON t{0} FOR EACH ROW EXECUTE FUNCTION f{0}();"""


def recreate(database: str) -> None:
    with connect() as admin:
        admin.execute(f"DROP DATABASE IF EXISTS {database}")
        admin.execute(f"CREATE DATABASE {database}")
    with connect(dbname=database) as connection:
        connection.execute("CREATE EXTENSION reconcile")


def application(tables: int) -> Any:
    """Creates so many tables, a view for every fifth and a function for every tenth."""
    recreate("application")
    with connect(dbname="application") as connection:
        connection.execute("CREATE TYPE state AS ENUM ('new', 'done')")
        for number in range(tables):
            connection.execute((TABLE + VIEW * (number % 5 == 0) + FUNCTION * (number % 10 == 0))
                               .format(number, number // 2))
        connection.execute("VACUUM ANALYZE")
        return connection.execute("SELECT reconcile.blueprint_of()").fetchall()[0][0]


def pg_dump() -> str:
    return subprocess.check_output(["pg_dump", "--schema-only", "application"], text=True)


def plan(blueprint: Jsonb, changes: bool) -> None:
    """Plans in a new session, whose caches are as cold as those of pg_dump."""
    with connect(dbname="application") as connection:
        steps = connection.execute(
            "SELECT count(*) FROM reconcile.plan_all(%s, 'STRICT')", [blueprint]).fetchall()[0][0]
    assert bool(steps) == changes


def psql(script: str) -> None:
    subprocess.run(["psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", "copy"], input=script, text=True,
                   check=True, stdout=subprocess.DEVNULL)


def deploy(blueprint: Jsonb) -> None:
    with connect(dbname="copy") as connection:
        connection.execute("CALL reconcile.deploy(%s, 'STRICT')", [blueprint])


def run(tables: int) -> dict[str, list[float]]:
    same = application(tables)
    changed = copy.deepcopy(same)
    changed["tables"][0]["fields"][3]["type"] = "varchar(200)"
    script = pg_dump()
    planning = measure({"pg_dump -s": pg_dump,
                        "plan_all, no change": lambda: plan(Jsonb(same), False),
                        "plan_all, one change under a view": lambda: plan(Jsonb(changed), True)})
    report(f"Planning {tables:,} tables", planning)
    creating = measure({"psql running the dump": lambda: psql(script),
                        "deploy": lambda: deploy(Jsonb(same))},
                       rounds=3, warmup=0, setup=lambda: recreate("copy"))
    report(f"Creating {tables:,} tables", creating)
    return planning | creating


def main() -> None:
    small, large = run(TABLES // 10), run(TABLES)
    for name in small:
        report(f"Growth: {name}", {"a tenth": small[name], "all": large[name]})


if __name__ == "__main__":
    main()
