"""Runs the fenced examples of a documentation page, in order, as a reader would.

Python blocks share one namespace and may `await` at the top level. Shell and JavaScript blocks each get a
process. Other languages are left alone. A comment on the line before a fence changes what happens to it:

    <!-- not run: the reason -->
    <!-- file: services.yaml -->    saved in the working folder instead
"""

import ast
import asyncio
import contextlib
import inspect
import io
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
SHELL = ["bash", "-euo", "pipefail", "-c"]
NODE = ["node", "--input-type=module", "-e"]
COMMANDS = {"sh": SHELL, "bash": SHELL, "js": NODE, "javascript": NODE}


@dataclass
class Example:
    language: str
    code: str
    line: int
    heading: str
    note: str


@dataclass
class Outcome:
    ran: int = 0
    output: str = ""
    names: dict = field(default_factory=dict)


def examples(page):
    tokens = MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8"))
    heading = note = ""
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type == "fence":
            yield Example(token.info.strip(), token.content, token.map[0] + 1, heading, note)
        is_comment = token.type == "html_block"
        note = token.content.strip().removeprefix("<!--").removesuffix("-->").strip() if is_comment else ""


def run_page(page, folder, *, env, headings=None, names=None, replace=None):
    """Run `page` (a path from the repository's root) inside `folder`, with `env` added to the environment.

    `headings` keeps only the examples directly under those headings, `names` are given to the Python
    blocks, and `replace` swaps text such as the default address for the test server's.
    """
    outcome = Outcome(names={"__name__": "example", **(names or {})})
    with mock.patch.dict(os.environ, env), contextlib.chdir(folder), asyncio.Runner() as runner:
        for example in examples(page):
            if example.note.startswith("not run") or (headings and example.heading not in headings):
                continue
            for old, new in (replace or {}).items():
                example.code = example.code.replace(old, new)
            if example.note.startswith("file:"):
                Path(example.note.removeprefix("file:").strip()).write_text(example.code, encoding="utf-8")
            elif example.language == "python":
                outcome.output += _run_python(page, example, outcome.names, runner)
                outcome.ran += 1
            elif example.language in COMMANDS:
                outcome.output += _run_process(page, example)
                outcome.ran += 1
    assert outcome.ran, f"{page} has no example to run"
    return outcome


def _run_python(page, example, names, runner):
    source = "\n" * example.line + example.code  # so that a traceback shows the page's own lines
    code = compile(source, str(ROOT / page), "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if inspect.iscoroutine(pending := eval(code, names)):
            runner.run(pending)
    return printed.getvalue()


def _run_process(page, example):
    command = [*COMMANDS[example.language], example.code]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{page}:{example.line} failed\n{done.stdout}\n{done.stderr}"
    return done.stdout
