"""Turns the counters that the servers left in the stage into a line coverage report."""

import re
import shutil
import subprocess
from pathlib import Path

from .build import CHECKOUT
from .stage import Stage


def _annotate(stage: Stage, source: Path) -> str:
    """gcov's listing of one source file, without the headers that it includes."""
    directory = stage.build.directory
    counters = directory / source.with_suffix(".gcda")
    counters.unlink(missing_ok=True)
    if (written := Path(f"{stage.root}/counters{counters}")).exists():
        shutil.copy(written, counters)
    output = subprocess.run(["gcov", "--stdout", source.with_suffix(".o")], cwd=directory,
                            capture_output=True, text=True, check=True).stdout
    listings = re.split(r"^(?= +-: +0:Source:)", output, flags=re.M)
    return "".join(text for text in listings if text.partition("\n")[0].endswith(str(source)))


def _print_row(name: object, missed: int, lines: int) -> None:
    print(f"{str(name):<44} {lines:>6} {missed:>6} {1 - missed / max(lines, 1):>8.1%}")


def report_coverage(stage: Stage) -> None:
    listings = CHECKOUT / "build" / "coverage"
    shutil.rmtree(listings, ignore_errors=True)
    all_missed = all_lines = 0
    print(f"{'file':<44} {'lines':>6} {'missed':>6} {'covered':>8}")
    for path in sorted(CHECKOUT.glob("src/**/*.c")):
        source = path.relative_to(CHECKOUT)
        listing = _annotate(stage, source)
        (listings / source.parent).mkdir(parents=True, exist_ok=True)
        (listings / f"{source}.gcov").write_text(listing)
        counts = re.findall(r"^ *(#####|\d+)\*?:", listing, re.M)
        _print_row(source, counts.count("#####"), len(counts))
        all_missed += counts.count("#####")
        all_lines += len(counts)
    _print_row("total", all_missed, all_lines)
    print("Lines that never ran are marked ##### in build/coverage")
