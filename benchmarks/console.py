"""How long each console page takes with 100,000 conversations, one of them of 100,000 messages.

python -m benchmarks.console [CONVERSATIONS]
"""

import statistics
import sys
import time

from rich.console import Console
from rich.table import Table

from benchmarks.seeding import seed
from tests.console.site import Visitor
from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.space import assistant, user

REPEATS = 9
RICH = (
    "## Options\n\n| Flight | Price |\n|---|--:|\n" + "| `HAT136` | **$152** |\n" * 4 + "\n- Free *bag*\n" * 6
)
HOSTILE = ["[" * 8000, "![" * 70 + "a", "*a " * 700, "> " * 300, "|a" * 20 + "\n" + "|-" * 20 + "\na" * 40]
AWKWARD = {
    "Markdown in every turn": [m for _ in range(15) for m in (user("And then?"), assistant(RICH))],
    "Hostile Markdown": [user("Go on."), *(assistant(text) for text in HOSTILE * 10)],
    "An 8 MB message": [user("Read this."), assistant("some words " * 750_000)],
}


def requests(server, admin, count):
    """Each page's name, with a function that loads it."""
    space = server.make_space()
    seed(server, space.slug, conversations=count, long=count)
    home = f"/spaces/{space.slug}"
    long = admin.find(f"{home}?thread_id=long", r'href="(/spaces/[^/"]+/c/\w+)')
    segment = admin.find(long, r'href="([^"]+/segments/\d+)"')
    oldest = admin.find(f"{home}?thread_id=thread-100", r'href="(/spaces/[^/"]+/c/\w+)')
    paths = {
        "Spaces": "/",
        "Conversations, first page": home,
        "Conversations, next page": admin.find(home, r'href="([^"]+)">Older'),
        "Filtered by flow": f"{home}?flow_id=flow-3",
        "Filtered by flow and thread": f"{home}?flow_id=flow-3&thread_id=thread-13",
        "An old conversation": oldest,
        "Long: overview": long,
        "Long: what the agent sees": f"{long}/context",
        "Long: originals, middle": f"{long}/messages?after={count // 2}",
        "Long: a segment": segment,
        "Long: search": f"{long}/search?q=where+is+my+order",
        "Long: state": f"{long}/state",
        "Long: corrections": f"/operations{long}",
        "Settings": f"{home}/settings",
        "Runs": f"{home}/runs",
        "Operations": f"/operations?space={space.slug}",
        "Keys": "/keys",
        "Audit": "/audit",
    }
    for name, messages in AWKWARD.items():
        other = server.make_space()
        other.append(*messages)
        other.context(wait=60)
        paths[name] = admin.conversation(other)
        paths[f"{name}: originals"] = f"{paths[name]}/messages"
    for name, path in paths.items():
        yield name, lambda path=path: admin.get(path)
    for name, fields in {"one flow": {"scope-flow_id": "flow-3"}, "all idle": {"idle": 0}}.items():
        form = {"space": space.slug, "unit": 1} | fields
        yield f"Count for a cleanup, {name}", lambda form=form: admin.post("/operations", form)


def milliseconds(load):
    began = time.perf_counter()
    assert load().status_code == 200
    return 1000 * (time.perf_counter() - began)


def measure(server, count):
    admin, found = Visitor(server, "admin", server.admin_password), {}
    for name, load in requests(server, admin, count):
        first, *later = (milliseconds(load) for _ in range(1 + REPEATS))
        found[name] = f"{statistics.median(later):.0f} ({min(later):.0f}, {first:.0f})"
    return found


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with Server(workers=1) as server:
        embedded = measure(server, count)
    with (
        Postgres() as postgres,
        Redis() as redis,
        Server(postgres.new_database(), redis.new_database(), workers=1) as server,
    ):
        production = measure(server, count)
    table = Table(
        "Page", "Embedded", "PostgreSQL and Redis", title="Milliseconds: median (fastest, first load)"
    )
    for name in embedded:
        table.add_row(name, embedded[name], production[name])
    Console(width=100).print(table)


if __name__ == "__main__":
    main()
