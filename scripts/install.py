"""Installs the checkout's dependencies into this Python's environment, unless it has them already.

With the argument `test`, that includes the tools, and the client with all of its extras.
"""

import hashlib
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UV = "uv==0.14.0"


def requirements(for_tests: bool) -> list[str]:
    server = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    if not for_tests:
        return list(server["dependencies"])
    return [*server["dependencies"], *server["optional-dependencies"]["test"]]


def run(*arguments: str) -> bool:
    return subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT).returncode == 0


def install(wanted: list[str]) -> bool:
    pip = ("pip", "install", "--quiet", "--disable-pip-version-check")
    # uv is many times quicker, but knows nothing of a mirror that only pip is set up for.
    by_uv = ("uv", "pip", "install", "--quiet", "--python", sys.executable)
    return (run(*pip, UV) and run(*by_uv, *wanted)) or run(*pip, *wanted)


def main() -> None:
    wanted = requirements(for_tests=sys.argv[1:] == ["test"])
    stamp = Path(sys.prefix, f".installed-{'-'.join(sys.argv[1:]) or 'server'}")
    digest = hashlib.sha256("\n".join(wanted).encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing dependencies into {sys.prefix} ...", file=sys.stderr)
    if not install(wanted):
        sys.exit("The dependencies could not be installed; the messages above say why.")
    stamp.write_text(digest)


if __name__ == "__main__":
    main()
