import os
import shlex

from tests.support.doc_examples import run_page


def test_the_examples_on_the_cleanup_page_run(embedded, tmp_path):
    space, command = embedded.make_space(), tmp_path / "memspace"
    command.write_text(f'#!/bin/sh\nexec {shlex.join(embedded.program)} "$@"\n')
    command.chmod(0o755)
    env = {name: value for name, value in embedded.env.items() if name.startswith("MEMSPACE_")}
    env |= {
        "MEMSPACE_URL": embedded.url,
        "MEMSPACE_API_KEY": embedded.admin_key,
        "MEMSPACE_SPACE": space.slug,
    }
    env["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"

    output = run_page("docs/cleanup.md", tmp_path, env=env).output

    assert '"conversations":0' in output and "| Where is my parcel?" in output
    assert f"Imported 2 conversations, 2 messages into the new space {space.slug}-copy." in output
