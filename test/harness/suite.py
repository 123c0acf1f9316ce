"""Runs the pg_regress, isolation and pytest suites, and totals them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from .build import CHECKOUT, jobs
from .cluster import Cluster
from .coverage import report_coverage
from .stage import Stage

# 15 prints "test NAME ... ok", and later versions "ok 1 - NAME".
PASSED = re.compile(r"^(test \S+ +\.\.\. ok|ok \d+ +- \S+) ")


def _run_driver(cluster: Cluster, driver: str, inputs: Path, names: list[str]) -> Counter[str]:
    """Runs pg_regress or pg_isolation_regress. A test that it does not report as ok has failed."""
    build = cluster.stage.build
    output = build.directory / Path(driver).parent
    shutil.rmtree(output, ignore_errors=True)
    (output / "expected").mkdir(parents=True)
    for name in names:
        # The driver would give up at a new test that has no expected file yet.
        if not (inputs / "expected" / f"{name}.out").exists():
            (output / "expected" / f"{name}.out").touch()
    command = [Path(build.config("pgxs")).parents[1] / "test" / driver, f"--inputdir={inputs}",
               f"--outputdir={output}", f"--bindir={cluster.bindir}", "--load-extension=reconcile",
               "--dbname=contrib_regression", *([f"--expecteddir={output}"] * (build.major > 15))]
    passed = 0
    with subprocess.Popen([*command, *names], env=cluster.environment(), cwd=CHECKOUT,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        for line in process.stdout or ():
            passed += bool(PASSED.match(line))
            if re.match(r"test |(not )?ok |Bail|ERROR|DETAIL|psql: |pg_\w*regress: ", line):
                print(line, end="")
    if (output / "regression.diffs").exists():
        print((output / "regression.diffs").read_text(errors="replace"), end="")
    if passed < len(names):
        print(f"The actual output is in {(output / 'results').relative_to(CHECKOUT)}")
    return Counter(passed=passed, failed=max(len(names) - passed, int(process.returncode != 0)))


def _run_sql_suites(stage: Stage, regress: list[str], isolation: list[str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    with Cluster(stage) as cluster:
        for driver, inputs, names in (
                ("regress/pg_regress", CHECKOUT, regress),
                ("isolation/pg_isolation_regress", CHECKOUT / "test", isolation)):
            if names:
                cluster.wait_until_ready()
                totals += _run_driver(cluster, driver, inputs, names)
        cluster.stop()
        if report := cluster.crash_report():
            print(f"The server crashed:\n{report}")
            totals["failed"] += 1
    return totals


def _run_pytest(stage: Stage, arguments: list[str]) -> Counter[str]:
    report = stage.root / "pytest.xml"
    status = subprocess.run([sys.executable, "-m", "pytest", "-q", "-rfEs", "--tb=short",
                             f"--basetemp={stage.root}/pytest",
                             "-p", "no:cacheprovider", f"--junitxml={report}", *arguments],
                            cwd=CHECKOUT).returncode
    totals: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        tags = {child.tag for child in case}
        totals["failed" if tags & {"failure", "error"} else
               "skipped" if "skipped" in tags else "passed"] += 1
    totals["failed"] = max(totals["failed"], int(status != 0))
    return totals


def _names(pattern: str) -> list[str]:
    return sorted(path.stem for path in CHECKOUT.glob(pattern) if "--" not in path.name)


def run_suite(stage: Stage) -> int:
    """Runs the parts that $REGRESS, $ISOLATION and $PYTEST name, or else everything."""
    regress, isolation, pytest = (shlex.split(os.environ.get(name, ""))
                                  for name in ("REGRESS", "ISOLATION", "PYTEST"))
    if not (regress or isolation or pytest):
        regress, isolation, pytest = _names("sql/*.sql"), _names("test/specs/*.spec"), ["test"]
        if jobs() > 1:
            pytest.append(f"--numprocesses={jobs()}")
    totals: Counter[str] = Counter()
    if regress or isolation:
        totals += _run_sql_suites(stage, regress, isolation)
    if pytest:
        totals += _run_pytest(stage, pytest)
    if stage.build.flavor == "coverage":
        report_coverage(stage)
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")
    return int(totals["failed"] > 0)
