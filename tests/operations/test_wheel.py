"""Installs the wheel with only its own dependencies, and runs the main job from an unrelated folder."""

import re
import subprocess
import sys

import pytest

from tests.support.server import ROOT, Server
from tests.support.space import turns
from tests.support.waiting import eventually


def run(*arguments, check=True):
    done = subprocess.run([sys.executable, "-m", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done.returncode == 0


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT)
    run("venv", "--without-pip", folder / "venv")
    [wheel], python = folder.glob("*.whl"), folder / "venv/bin/python"
    if not run("uv", "pip", "install", "--python", python, wheel, check=False):
        run("pip", "--python", python, "install", wheel)  # uv does not know pip's mirror
    return folder / "venv"


def test_the_wheel_adds_one_top_level_name(installed):
    [record] = installed.glob("lib/*/site-packages/memspace-*.dist-info/RECORD")
    tops = {line.partition("/")[0] for line in record.read_text().splitlines()}
    assert tops == {"..", "memspace_server", record.parent.name}


def test_the_installed_command_runs_the_main_job(installed):
    server = Server(workers=1, env={"MEMSPACE_DATA_DIR": "", "MEMSPACE_ADMIN_PASSWORD": ""})
    server.program = [installed / "bin/memspace"]
    server.env |= {"HOME": str(server.folder), "PYTHONPATH": str(server.folder)}
    (server.folder / "config.py").write_text("raise SystemExit('the user has a config.py too')")
    with server:
        space = server.make_space(window_size=4)
        space.append(*turns(6))
        assert "parcel" in eventually(lambda: space.context(wait=10)["summary"])["text"]
        assert space.messages() == turns(6)
        assert (server.folder / ".memspace/memspace.sqlite3").exists()
        link = re.search(r"one-time link: (\S+)", server.log())[1]
        for url in (link, f"{server.url}/"):
            page = server.client().get(url, follow_redirects=True)
            assert page.status_code == 200
            stylesheet = re.search(r'href="(/static/[^"]+\.css[^"]*)"', page.text)[1]
            assert "text/css" in server.client().get(server.url + stylesheet).headers["Content-Type"]
        assert "ok      workers" in server.run("doctor").stdout
