import argparse
import collections
import contextlib
import itertools
import sys
import time

from fuzz import bench
from service.harness import Server

parser = argparse.ArgumentParser(prog="python -m fuzz")
parser.add_argument("fuzzer", choices=bench.FUZZERS)
parser.add_argument("--seconds", type=float, default=600, help="0 runs one session, to repeat a finding")
parser.add_argument("--seed", type=int, default=0, help="the number of the first session")
options = parser.parse_args()

outcomes, findings = collections.Counter(), 0
with contextlib.ExitStack() as stack:
    variants = [()]
    if options.fuzzer == "instructions":  # with its junk kept out of the user's cache
        variants = [("--cache-size=0", f"--tier={tier}") for tier in ("interpreter", "blocks", "eager")]
    servers = [stack.enter_context(Server(*bench.SERVER_OPTIONS, *variant)) for variant in variants]
    deadline = time.monotonic() + options.seconds
    for seed in itertools.count(options.seed):
        try:
            outcomes += bench.run_session(options.fuzzer, servers[seed % len(servers)], seed)
        except bench.Finding as finding:
            findings += 1
            print(finding, flush=True)
        if time.monotonic() >= deadline:
            break
print(f"{options.fuzzer}: {outcomes.total()} inputs, {findings} findings; {dict(outcomes.most_common())}")
sys.exit(bool(findings))
