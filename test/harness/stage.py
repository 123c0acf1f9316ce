"""A private installation of the server plus the extension, in a temporary directory.

The server finds its files relative to its executable. So a copy of the executable, among links to
the rest of the real installation, sees the extension without anything being installed.
"""

import contextlib
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .build import Build, HarnessError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def server_user() -> dict[str, Any]:
    """Arguments for subprocess that run a program as the server's user, which cannot be root."""
    if os.geteuid() != 0:
        return {}
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        user = pwd.getpwnam("nobody")
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


class Stage:
    def __init__(self, build: Build, root: Path) -> None:
        self.build = build
        self.root = root
        self.postgres = self._staged("bindir") / "postgres"

    def has_extension(self, name: str) -> bool:
        return (self._staged("sharedir") / "extension" / f"{name}.control").exists()

    def private_directory(self) -> Path:
        """A new directory that only the server's user can enter."""
        path = Path(tempfile.mkdtemp(dir=self.root))
        if user := server_user():
            os.chown(path, user["user"], user["group"])
        return path

    def server_environment(self) -> dict[str, str]:
        env = {"PATH": os.defpath, "TZ": "UTC"}
        if self.build.flavor == "sanitize":
            runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True)
            env["LD_PRELOAD"] = f"{runtime.strip()} {self.root}/asan_first.so"
            # Frames on a fake stack would defeat the server's check_stack_depth().
            env["ASAN_OPTIONS"] = "detect_leaks=0:abort_on_error=1:detect_stack_use_after_return=0"
            # A short-lived backend would never reuse memory, and spend its time on page faults.
            env["ASAN_OPTIONS"] += ":quarantine_size_mb=16:allocator_release_to_os_interval_ms=-1"
            env["UBSAN_OPTIONS"] = "print_stacktrace=1:abort_on_error=1"
        elif self.build.flavor == "coverage":
            env["GCOV_PREFIX"] = str(self.root / "counters")
        return env

    def populate(self) -> None:
        if prebuilt := os.environ.get("PREBUILT"):
            shutil.copytree(prebuilt, self.root, dirs_exist_ok=True)
        else:
            self.build.install(self.root)
        self.root.chmod(0o755)
        sharedir = Path(self.build.config("sharedir"))
        for directory in (sharedir / "extension", sharedir, Path(self.build.config("pkglibdir")),
                          Path(self.build.config("libdir"))):
            self._link_entries(directory)
        self._copy_server()
        if self.build.flavor == "sanitize":
            subprocess.run(["gcc", "-shared", "-fPIC", "-Wl,-z,initfirst", "-o",
                            self.root / "asan_first.so", Path(__file__).with_name("asan_first.c")],
                           check=True)
        elif self.build.flavor == "coverage":
            self.private_directory().rename(self.root / "counters")

    def _staged(self, name: str) -> Path:
        return Path(f"{self.root}{self.build.config(name)}")

    def _link_entries(self, directory: Path) -> None:
        staged = Path(f"{self.root}{directory}")
        if not staged.is_dir():
            return
        for entry in directory.iterdir():
            if not entry.name.startswith("reconcile") and not os.path.lexists(staged / entry.name):
                (staged / entry.name).symlink_to(entry)

    def _copy_server(self) -> None:
        """Conda's servers do not all relocate, but leave room after each path to write another."""
        image = (Path(self.build.config("bindir")) / "postgres").read_bytes()
        for name in ("sharedir", "pkglibdir", "bindir"):
            old, new = self.build.config(name).encode(), bytes(self._staged(name))
            image = re.sub(re.escape(old) + rb"\0{128,}",
                           lambda found: new.ljust(len(found[0]), b"\0")
                           if len(new) < len(found[0]) else found[0], image)
        self.postgres.parent.mkdir(parents=True, exist_ok=True)
        self.postgres.write_bytes(image)
        self.postgres.chmod(0o755)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back the signals that would cut a clean-up short."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


@contextlib.contextmanager
def staged() -> Iterator[Stage]:
    """Builds and stages the extension, or joins the stage of the harness that started us."""
    if inherited := os.environ.get("RECONCILE_STAGE"):
        yield Stage(Build(), Path(inherited))
        return
    build = Build()
    os.umask(0o022)
    stage = Stage(build, Path(tempfile.mkdtemp(prefix="reconcile-")).resolve())
    try:
        if subprocess.run(["test", "-x", stage.root.parent], **server_user()).returncode:
            raise HarnessError(f"the server's user cannot enter {stage.root.parent}: set TMPDIR")
        stage.populate()
        os.environ.update(RECONCILE_STAGE=str(stage.root), PG_CONFIG=build.pg_config)
        yield stage
    finally:
        with uninterrupted():
            os.environ.pop("RECONCILE_STAGE", None)
            shutil.rmtree(stage.root, ignore_errors=True)
