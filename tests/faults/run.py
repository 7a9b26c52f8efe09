"""Injects faults under load and checks the history: python -m tests.faults.run [--faults 200] [--seed 1]"""

import argparse
import dataclasses
import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.faults import checker
from tests.faults.cluster import Cluster
from tests.faults.injecting import Injector
from tests.faults.workload import Workload
from tests.support import promises


def run(cluster, workload, faults, seed, longest=3.0):
    with workload.running():
        Injector(cluster, workload, seed, longest).run(faults)
    workload.settle()


def figures(history):
    writes, faults = history.writes(), history.faults
    overlapping = [
        a for a in faults if any(a is not b and a.began < b.ended and b.began < a.ended for b in faults)
    ]
    return {
        "faults": len(faults),
        **_counts(fault.name for fault in faults),
        "faults that overlapped another": len(overlapping),
        "acknowledged writes": len(writes),
        **_counts(write.kind for write in writes),
        "messages appended": sum(len(write.messages) for write in writes),
        "writes sent more than once": sum(write.attempts > 1 for write in writes),
        "reads": len(history.reads()),
        **_counts(f"of the {read.kind}" for read in history.reads()),
        "contexts that named a backlog as omitted": sum(
            bool(promises.omitted(read.body, "backlog")) for read in history.reads() if read.kind == "context"
        ),
        "refusals": len(history.refusals),
        **_counts(f"status {refusal.status}" for refusal in history.refusals),
        "broken connections": history.broken_connections,
        "seconds until all folds were done": round(history.seconds_to_settle),
    }


def _counts(names):
    return {f"  {name.replace('_', ' ')}": count for name, count in sorted(Counter(names).items())}


def keep_evidence(cluster, history):
    folder = Path(tempfile.mkdtemp(prefix="memspace-faults-"))
    (folder / "history.json").write_text(json.dumps(dataclasses.asdict(history)))
    for number, service in enumerate([*cluster.servers, cluster.postgres, cluster.redis]):
        (folder / f"{number}-{type(service).__name__.lower()}.log").write_text(service.log())
    return f"The history and the logs are in {folder}."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pause", type=float, default=0.1, help="a writer's mean rest, in seconds")
    options, began = parser.parse_args(), time.monotonic()
    with Cluster() as cluster:
        model = cluster.models.new_model()
        workload = Workload(cluster.webs, cluster.stores, model, options.seed, options.pause)
        try:
            run(cluster, workload, options.faults, options.seed)
        finally:
            print(keep_evidence(cluster, workload.history))
    seconds, violations = round(time.monotonic() - began), checker.check(workload.history)
    totals = {"model calls": len(model.requests), "seconds": seconds, "violations": len(violations)}
    for name, value in (figures(workload.history) | totals | _counts(v.kind for v in violations)).items():
        print(f"{name:44}{value:>8,}")
    print(*violations[:40], sep="\n")
    sys.exit(bool(violations))


if __name__ == "__main__":
    main()
