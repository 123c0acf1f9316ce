"""Builds the extension under build/, in one directory per server, flavor and set of flags."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]

FLAVOR_FLAGS = {
    "plain": "",
    "sanitize": "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-wrapv"
                " -DUSE_ASSERT_CHECKING",
    "coverage": "-O0 -U_FORTIFY_SOURCE --coverage",
}


class HarnessError(Exception):
    """The build or a cluster failed; the message says how."""


def jobs() -> int:
    """How many compilers or pytest processes run at once."""
    return int(os.environ.get("JOBS") or len(os.sched_getaffinity(0)))


class Build:
    """The build that $PG_CONFIG, $FLAVOR and $WERROR select."""

    def __init__(self) -> None:
        self.pg_config = os.path.abspath(
            shutil.which(os.environ.get("PG_CONFIG") or "pg_config") or "pg_config")
        self.flavor = os.environ.get("FLAVOR") or "plain"
        if self.flavor not in FLAVOR_FLAGS:
            raise HarnessError(f"FLAVOR must be one of {', '.join(FLAVOR_FLAGS)}")
        self.flags = FLAVOR_FLAGS[self.flavor] + (" -Werror" if os.environ.get("WERROR") else "")
        self.version = self.config("version").split()[1]
        self.major = int(self.version[:2])
        identity = " ".join([self.config("bindir"), self.version, self.flags])
        digest = hashlib.sha256(identity.encode()).hexdigest()[:6]
        self.directory = CHECKOUT / "build" / f"{self.major}-{self.flavor}-{digest}"

    @functools.cache
    def config(self, name: str) -> str:
        return subprocess.check_output([self.pg_config, f"--{name}"], text=True).strip()

    def install(self, destination: Path) -> None:
        """Brings the build up to date and installs it with destination as DESTDIR."""
        self.directory.mkdir(parents=True, exist_ok=True)
        if not (self.directory / "src").exists():
            print(f"Building for PostgreSQL {self.version} ({self.flavor})", file=sys.stderr)
        command = ["make", "-s", f"-j{jobs()}", "-f", "../../Makefile", "install",
                   f"DESTDIR={destination}", f"PG_CONFIG={self.pg_config}",
                   f"PG_CFLAGS={self.flags}", *self._toolchain()]
        env = {name: value for name, value in os.environ.items()
               if name not in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS")}
        with open(self.directory / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if subprocess.run(command, cwd=self.directory, env=env, stdout=sys.stderr).returncode:
                raise HarnessError("the build failed")

    def _toolchain(self) -> list[str]:
        """Make variables for a server whose compiler and C library are not this machine's."""
        if shutil.which(self.config("cc").split()[0]):
            return []
        shim = self.directory / "xlocale.h"
        if not shim.exists():
            shim.write_text("#include <locale.h>\n")
        flags = self.config("cflags").replace("-Wmissing-variable-declarations", "")
        return ["CC=gcc", f"CFLAGS={flags} -g"]
