"""Finds the system programs that tests need."""

import os
import shutil
from glob import glob

# The program, and the Debian package that has it.
PACKAGES = {
    "postgres": "postgresql",
    "redis-server": "redis-server",
    "chromium": "chromium",
    "node": "nodejs",
    "curl": "curl",
}
OTHER_NAMES = {"chromium": ["chromium-browser", "google-chrome"], "redis-server": ["valkey-server"]}
# Most systems keep PostgreSQL's server off the PATH.
OTHER_FOLDERS = ["/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/homebrew/opt/postgresql*/bin"]


class MissingProgram(Exception):
    pass


def find(program):
    folders = [folder for pattern in OTHER_FOLDERS for folder in sorted(glob(pattern), reverse=True)]
    path = os.pathsep.join([os.environ.get("PATH", ""), *folders])
    names = [program, *OTHER_NAMES.get(program, [])]
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def require(program):
    """The program's path. In a test, its absence becomes a skip, or a failure with CI=true."""
    if path := find(program):
        return path
    raise MissingProgram(f"{program} is not installed; on Debian, run `apt install {PACKAGES[program]}`")


if __name__ == "__main__":
    print(*(package for program, package in PACKAGES.items() if not find(program)))
