"""The client as a user gets it: built, and installed alone in an empty environment."""

import shutil
import subprocess
import sys
import venv

from tests.support.doc_examples import ROOT, examples
from tests.support.server import clean_environment

CHECKS = """
import asyncio, importlib.resources, importlib.util, memspace

assert "site-packages" in memspace.__file__ and importlib.util.find_spec("django") is None
assert importlib.resources.files("memspace").joinpath("py.typed").is_file()
assert importlib.util.find_spec("memspace.adapters.adk")
assert len(asyncio.run(memspace.AsyncMemspace().spaces.list().all())) > 0
"""


def test_the_client_installs_alone_and_runs_its_readme(production, tmp_path):
    source = shutil.copytree(ROOT / "client", tmp_path / "source")
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env" / "bin" / "python"
    env = clean_environment() | {"MEMSPACE_URL": production.url, "MEMSPACE_API_KEY": production.admin_key}
    env.pop("PYTHONPATH", None)

    def run(*command):
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile", source)
    [example] = examples("client/README.md")
    code = example.code.replace('"support"', repr(production.make_space().slug))
    assert "Where is order 1138?" in run(python, "-c", code + CHECKS)
