"""Tests the examples in README.md and docs/. The conventions are in docs/development.md."""

import dataclasses
import re
import subprocess
import textwrap
from typing import NamedTuple

import pytest

from harness.build import CHECKOUT
from harness.cases import each_case

FENCE = re.compile(r"^ *(`{3,})(\w*).*\n((?s:.*?))^ *\1 *$", re.M)
MARK = re.compile(r"^ *<!-- ((?:page|block) .*?) -->$", re.M)
EXTENSIONS = {"pg_cron": "pg_cron", "shards": "postgres_fdw"}
SHARDS = ("shard1", "shard2")
KNOWN_MARKS = ({f"{scope} needs {need}" for scope in ("page", "block") for need in EXTENSIONS}
               | {f"block runs on {shard}" for shard in SHARDS})
SEPARATOR = "--8<--"


@dataclasses.dataclass
class Example:
    line: int
    sql: str
    needs: set
    shard: str | None
    expected: str | None = None


def parse(text):
    examples = []
    page_needs = set()
    end, after_sql = 0, False
    for fence in FENCE.finditer(text):
        prose, language, body = text[end:fence.start()], fence[2], textwrap.dedent(fence[3])
        marks = MARK.findall(prose)
        assert set(marks) <= KNOWN_MARKS, f"unknown mark among {marks}"
        words = {(mark.split()[0], mark.split()[-1]) for mark in marks}
        page_needs |= {word for scope, word in words if scope == "page"}
        if language == "sql":
            shard = next((word for _, word in words if word in SHARDS), None)
            needs = {"shards" if word in SHARDS else word for _, word in words}
            examples.append(Example(text.count("\n", 0, fence.start()) + 1, body, needs, shard))
        elif language == "text" and after_sql and not prose.strip():
            examples[-1].expected = body
        end, after_sql = fence.end(), language == "sql"
    for example in examples:
        example.needs |= page_needs
    return examples


def script_for(example):
    expects_error = re.search(r"^ERROR: ", example.expected or "", re.M)
    sql = example.sql
    if example.shard:
        sql = (f"\\connect postgres - :{example.shard}_host\n{sql}"
               "\\connect :page_database - :page_host\n")
    return f"\\set ON_ERROR_STOP {'off' if expects_error else 'on'}\n\\echo {SEPARATOR}\n{sql}"


def lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


def check(examples, database, variables=None):
    """Runs the examples in one psql session, with messages and results in the order printed."""
    cluster = database.cluster
    variables = {"SHOW_CONTEXT": "never", "page_host": cluster.host,
                 "page_database": database.name, **(variables or {})}
    result = subprocess.run(
        [cluster.bindir / "psql", "-X", "-q", *(f"--set={k}={v}" for k, v in variables.items())],
        input="".join(map(script_for, examples)), env=cluster.environment(database.name),
        cwd=CHECKOUT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    outputs = result.stdout.split(SEPARATOR + "\n")[1:]
    assert outputs, result.stdout
    assert result.returncode == 0 and len(outputs) == len(examples), (
        f"the example at line {examples[len(outputs) - 1].line} failed:\n{outputs[-1]}")
    wrong = [f"the example at line {example.line} printed:\n{output}"
             f"but the page says:\n{example.expected}"
             for example, output in zip(examples, outputs)
             if example.expected is not None and lines(output) != lines(example.expected)]
    if wrong:
        raise AssertionError("\n".join(wrong))


@pytest.fixture
def run_page(stage, new_cluster, new_database):
    def run(text):
        examples = parse(text)
        absent = {need for example in examples for need in example.needs
                  if not stage.has_extension(EXTENSIONS[need])}
        examples = [example for example in examples if not example.needs & absent]
        needs = {need for example in examples for need in example.needs}
        if "pg_cron" in needs:
            cluster = new_cluster({"shared_preload_libraries": "pg_cron"})
            database = new_database(cluster, "postgres", extension=False)
        else:
            database = new_database(extension=False)
        sql = "".join(example.sql for example in examples)
        for name in ["reconcile", *(EXTENSIONS[need] for need in needs)]:
            if not re.search(rf"CREATE EXTENSION (IF NOT EXISTS )?{name}\b", sql, re.I):
                database.conn.execute(f"CREATE EXTENSION {name}")
        variables = {}
        for name in SHARDS if "shards" in needs else ():
            shard = new_cluster()
            variables |= {f"{name}_host": shard.host, f"{name}_port": shard.port}
        if examples:
            check(examples, database, variables)
        if absent:
            pytest.skip(f"this server cannot run the examples that need {', '.join(absent)}")
    return run


PAGES = {str(path.relative_to(CHECKOUT)): path.read_text(encoding="utf-8")
         for path in [*CHECKOUT.glob("README.md"), *sorted(CHECKOUT.glob("docs/*.md"))]}


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```sql" in text])
def test_page(page, run_page):
    run_page(PAGES[page])


def markdown(sql, output=None):
    return f"```sql\n{sql}\n```\n\n" + (f"```text\n{output}\n```\n" if output else "")


def test_blocks_share_a_session_and_go_on_after_an_expected_error(run_page):
    run_page(markdown("\\set n 7") + markdown("SELECT 1 / 0;", "ERROR:  division by zero")
             + markdown("SELECT :n AS n;", " n\n---\n 7\n(1 row)"))


class WrongPage(NamedTuple):
    """A page, and the words with which its test fails."""

    text: str
    message: str


WRONG_PAGES = {
    "output": WrongPage(
        text=markdown("SELECT 1 AS n;", " n\n---\n 2\n(1 row)"), message="line 1 printed"),
    "error": WrongPage(
        text=markdown("SELECT 1;") + markdown("SELECT 1 / 0;"), message="line 5 failed"),
    "no error": WrongPage(
        text=markdown("SELECT 1;", "ERROR:  division by zero"), message="line 1 printed"),
    "mark": WrongPage(
        text="<!-- page needs luck -->\n" + markdown("SELECT 1;"), message="unknown mark"),
}


@each_case(WRONG_PAGES)
def test_a_wrong_page_fails(run_page, case):
    with pytest.raises(AssertionError, match=case.message):
        run_page(case.text)


def test_marks_provide_shards_and_pg_cron(run_page):
    run_page("<!-- block runs on shard2 -->\n" + markdown("CREATE TABLE t AS SELECT 7 AS n;")
             + "<!-- block needs pg_cron -->\n" + markdown("TABLE cron.job;")
             + "<!-- block needs shards -->\n" + markdown(
                 "CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw"
                 " OPTIONS (host :'shard2_host', port :'shard2_port', dbname 'postgres');"
                 "CREATE USER MAPPING FOR CURRENT_USER SERVER s;"
                 "CREATE FOREIGN TABLE t (n int) SERVER s; TABLE t;", " n\n---\n 7\n(1 row)"))
