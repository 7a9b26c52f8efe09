"""Fills a space quickly, past the API: `python -m benchmarks.seeding SLUG --conversations N --long N`.

Run it with the server's MEMSPACE_ variables. `seed` does that for a test server.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import django


def seed(server, slug, conversations=0, long=0, messages=4):
    arguments = [slug, f"--conversations={conversations}", f"--long={long}", f"--messages={messages}"]
    command = [sys.executable, "-m", "benchmarks.seeding", *arguments]
    subprocess.run(command, env=server.env, cwd=Path(__file__).parents[1], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slug")
    parser.add_argument("--conversations", type=int, default=0)
    parser.add_argument("--messages", type=int, default=4, help="in each of them")
    parser.add_argument("--long", type=int, default=0, help="the messages of one more, with its folds")
    options = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    django.setup()
    from benchmarks import seeds  # noqa: PLC0415 (it imports models, so Django comes first)
    from spaces.models import Space  # noqa: PLC0415

    space = Space.objects.get(slug=options.slug)
    seeds.fill(space, options.conversations, options.messages)
    if options.long:
        seeds.long_conversation(space, options.long)


if __name__ == "__main__":
    main()
