"""A throwaway cluster that listens only on a socket in a private directory."""

import ctypes
import fcntl
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from .build import HarnessError
from .stage import Stage, server_user, uninterrupted

PR_SET_PDEATHSIG = 1
START_SECONDS = 120

SETTINGS = {
    "listen_addresses": "",
    "fsync": "off",
    "full_page_writes": "off",
    "synchronous_commit": "off",
    "max_wal_size": "4GB",
    # The benchmark of releases creates 1,000 tables in one transaction.
    "max_locks_per_transaction": "256",
    "timezone": "UTC",
    "log_line_prefix": "%m [%p] %d ",
}

CRASH = re.compile(
    r"^(TRAP: |==\d+==ERROR: |\S+:\d+:\d+: runtime error: )|\] \S* PANIC: "
    r"|\] +LOG: .*(was terminated by signal|terminating any other active server processes)")


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGQUIT)


class Cluster:
    """A context manager. The superuser is postgres, and every role connects without a password.

    Given a primary, the cluster is a hot standby that begins with all that the primary has now.
    """

    port = 5432

    def __init__(self, stage: Stage, settings: Mapping[str, object] | None = None,
                 primary: "Cluster | None" = None) -> None:
        self.stage = stage
        self._primary = primary
        self.bindir = Path(stage.build.config("bindir"))
        self.directory = stage.private_directory()
        self.host = str(self.directory)
        self.log = self.directory / "log"
        self._settings = {
            **SETTINGS, "unix_socket_directories": self.host, "port": self.port,
            "cron.host": self.host,
            **dict(item.split("=", 1) for item in shlex.split(os.environ.get("SETTINGS", ""))),
            **(settings or {})}
        self._server: subprocess.Popen[bytes] | None = None
        self._log_position = 0

    def __enter__(self) -> "Cluster":
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with uninterrupted():
            self.stop()
            shutil.rmtree(self.directory, ignore_errors=True)

    def environment(self, dbname: str = "postgres", user: str = "postgres") -> dict[str, str]:
        """The environment in which client programs reach this cluster and no other."""
        env = {name: value for name, value in os.environ.items()
               if not re.match("PG[A-Z]", name)}
        return {**env, "PGHOST": self.host, "PGPORT": str(self.port), "PGUSER": user,
                "PGDATABASE": dbname, "PGCLIENTENCODING": "UTF8",
                "PATH": f"{self.bindir}{os.pathsep}{env.get('PATH', os.defpath)}"}

    def run(self, program: str, *args: str | Path, dbname: str = "postgres", user: str = "postgres",
            input: str | None = None, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Runs one of the server's client programs and captures its output."""
        result = subprocess.run([self.bindir / program, *args], env=self.environment(dbname, user),
                                input=input or "", capture_output=True, encoding="utf-8")
        if check and result.returncode:
            raise HarnessError(f"{program} exited with {result.returncode}:\n{result.stderr}")
        return result

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.run("pg_isready", check=False).returncode:
            if not self._server or self._server.poll() is not None or time.monotonic() > deadline:
                raise HarnessError(f"the server is not running:\n{self.log.read_text()[-4000:]}")
            time.sleep(0.02)

    def crash_report(self) -> str:
        """The log around the first crash since the last call, or an empty string."""
        with open(self.log, errors="replace") as log:
            log.seek(self._log_position)
            lines = log.readlines()
            self._log_position = log.tell()
        for number, line in enumerate(lines):
            if CRASH.search(line):
                return "".join(lines[max(number - 3, 0):number + 50])
        return ""

    def stop(self) -> None:
        """A fast shutdown lets backends write coverage counters; an immediate one comes next."""
        if not self._server:
            return
        self._server.send_signal(signal.SIGINT)
        try:
            self._server.wait(10)
        except subprocess.TimeoutExpired:
            self._server.send_signal(signal.SIGQUIT)
            self._server.wait()

    def crash_and_restart(self) -> None:
        """Stops the server at once, so that it recovers from its WAL when it starts again."""
        assert self._server
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()
        self._launch()

    def _create_data_directory(self, data: Path) -> None:
        if self._primary:
            self._run_as_server(
                self.bindir / "pg_basebackup", "--no-sync", "--username=postgres",
                f"--host={self._primary.host}", f"--port={self._primary.port}",
                "--checkpoint=fast", "--no-manifest", "--write-recovery-conf", "-D", data)
        else:
            self._run_as_server("cp", "-a", self._pristine_data_directory(), data)

    def _pristine_data_directory(self) -> Path:
        """What initdb makes. It runs once for all the processes that share the stage."""
        pristine = self.stage.root / "pristine"
        with open(self.stage.root / "pristine.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not pristine.exists():
                directory = self.stage.private_directory()
                self._run_as_server(
                    self.bindir / "initdb", "--no-sync", "--username=postgres", "--auth=trust",
                    "--encoding=UTF8", "--locale=C.UTF-8", "-D", directory)
                directory.rename(pristine)
        return pristine

    def _run_as_server(self, program: str | Path, *args: str | Path) -> None:
        result = subprocess.run([program, *args], cwd=self.directory, env={"TZ": "UTC"},
                                capture_output=True, text=True, **server_user())
        if result.returncode:
            raise HarnessError(f"{Path(program).name} failed:\n{result.stderr}")

    def _start(self) -> None:
        data = self.directory / "data"
        self._create_data_directory(data)
        with open(data / "postgresql.conf", "a") as conf:
            for name, value in self._settings.items():
                print(name, "= '" + str(value).replace("'", "''") + "'", file=conf)
        self._launch()

    def _launch(self) -> None:
        # Defaults for the server's own connections, such as postgres_fdw's, whoever runs it.
        env = {**self.stage.server_environment(), "PGHOST": self.host, "PGUSER": "postgres"}
        with open(self.log, "ab") as log:
            self._server = subprocess.Popen(
                [self.stage.postgres, "-D", self.directory / "data"], cwd=self.directory,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env, start_new_session=True,
                preexec_fn=_die_with_parent, **server_user())
        self.wait_until_ready()
