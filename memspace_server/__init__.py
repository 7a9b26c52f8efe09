"""The installed `memspace` command.

The wheel keeps `config`, `spaces` and the other apps inside this package, where their plain names cannot
clash with a user's modules. Only this command puts them on the path.
"""

import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    here = Path(__file__).resolve().parent
    sys.path.insert(0, str(here if (here / "config").is_dir() else here.parent))  # a wheel, or a checkout
    import_module("config.cli").main()
