"""Both measures of memory, each beside its baseline: `python -m benchmarks.quality DATA_FOLDER`."""

import argparse
import subprocess
import sys
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tau-bench/, qmsum/ and kdconv/")
    data = parser.parse_args().data
    for name in ("tau-bench", "qmsum", "kdconv"):
        if not (data / name).is_dir():
            parser.error(f"{data / name} is not a folder.")
    for name, argument in ("identifiers", data / "tau-bench"), ("recall", data):
        print(f"\n## {name.capitalize()}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", argument], check=True)


if __name__ == "__main__":
    main()
