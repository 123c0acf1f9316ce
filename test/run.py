"""The harness's entry point, behind the Makefile and test/with-cluster.

Usage: run.py suite | run.py command COMMAND [ARG...]
"""

import os
import signal
import subprocess
import sys

from harness.build import HarnessError
from harness.cluster import Cluster
from harness.stage import STOP_SIGNALS, Stage, staged
from harness.suite import run_suite


def run_command(stage: Stage, command: list[str]) -> int:
    with Cluster(stage) as cluster:
        cluster.run("psql", "-X", "-c", "CREATE EXTENSION reconcile")
        with subprocess.Popen(command, env=cluster.environment()) as process:
            # The command decides what a signal means: psql cancels its query and goes on.
            for number in STOP_SIGNALS:
                signal.signal(number, lambda received, _: process.send_signal(received))
            if sys.stdin.isatty():
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal has sent it to both
        cluster.stop()
        if report := cluster.crash_report():
            raise HarnessError(f"the server crashed:\n{report}")
        return process.returncode if process.returncode >= 0 else 128 - process.returncode


def main(arguments: list[str]) -> int | str | None:
    if arguments != ["suite"] and (arguments[:1] != ["command"] or len(arguments) < 2):
        return __doc__
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    sys.stdout = os.fdopen(sys.stdout.fileno(), "w", buffering=1, closefd=False)
    try:
        with staged() as stage:
            return run_suite(stage) if arguments == ["suite"] else run_command(stage, arguments[1:])
    except (HarnessError, OSError) as error:
        return f"error: {error}"
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
