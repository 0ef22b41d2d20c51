"""Times `k8s://` beside stern and `kubectl logs`, on a namespace whose pods share the lines of a real log.

    python benchmarks/remote.py LOG [--pods 200] [--lines 100000]

It needs kubectl, kube-apiserver and etcd on PATH, and times stern if that is there too. The kubelet is the tests'
stand-in.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/remote"))

from hosts.cluster import Cluster

LOGSCOPE = str(Path(sys.executable).with_name("logscope"))


def commands() -> dict[str, str]:
    stern = "stern -n shop . --no-follow --timestamps --color never --max-log-requests 16"
    unlimited = f"{stern} --qps -1"
    kubectl = "kubectl logs -n shop -l app --prefix --timestamps --tail=-1"
    chosen = {
        "logscope scan k8s://": f"{LOGSCOPE} scan k8s://shop",
        "kubectl logs, alone": kubectl,
        "kubectl logs | logscope scan": f"{kubectl} | {LOGSCOPE} scan",
    }
    if shutil.which("stern"):
        chosen |= {
            "stern, alone": stern,
            "stern, with no rate limit": unlimited,
            "stern, with no rate limit | logscope scan": f"{unlimited} | {LOGSCOPE} scan",
        }
    return chosen


def seconds(command: str, lines: int) -> float:
    started = time.perf_counter()
    printed = subprocess.run(command, shell=True, check=True, capture_output=True).stdout
    took = time.perf_counter() - started
    assert printed.count(b"\n") == lines or f"{lines:,} records".encode() in printed, f"{command} missed lines"
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", type=Path)
    parser.add_argument("--pods", type=int, default=200)
    parser.add_argument("--lines", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="part of a command's name")
    options = parser.parse_args()
    with options.log.open(errors="replace") as file:
        lines = [line.rstrip("\n") for line in islice(file, options.lines)]
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder))
        try:
            cluster.start()
            shop, began = cluster.namespace("shop"), time.time() - 3600
            for number in range(options.pods):
                run = shop.pod(f"shop{number % 20}", f"b{number:04}").start(at=began)
                for place in range(number, len(lines), options.pods):
                    run.say(lines[place], at=began + 3600 * place / len(lines))
            os.environ["KUBECONFIG"] = str(cluster.kubeconfig)
            for name, command in commands().items():
                if options.only in name:
                    print(f"{name}: {min(seconds(command, len(lines)) for _ in range(options.runs)):.1f} s", flush=True)
        finally:
            cluster.stop()


if __name__ == "__main__":
    main()
