#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Runs PyTorch, JAX and Numba natively and through vgpu, and compares what they compute.

The exit status is 1 if a case differs, fails on vgpu alone or is not reached, and 77 if this
machine can run none.
"""

import argparse
import importlib.util
import os
import pickle
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from outcome import FAILURES, compare

SUITES = ["ops", "features", "jax", "numba"]
SKIPPED = 77
LOGS_SHOWN = 12


def run_side(launcher, suite, options):
    limit, case_limit = options.limit, options.case_limit
    command = [*launcher, sys.executable, Path(__file__).resolve().with_name("side.py"), suite]
    command += [f"-k={options.k}", f"--jobs={options.jobs}"]
    command += [f"--limit={limit}", f"--case-limit={case_limit}"]
    began = time.monotonic()
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))}: exit status {result.returncode}")
    return pickle.loads(result.stdout), time.monotonic() - began


def run_native(suite, options):
    kept = options.keep and options.keep / f"{suite}.pickle"
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes()), 0
    outcomes, seconds = run_side([], suite, options)
    if kept and not options.k and all(o.state != "unreached" for o in outcomes.values()):
        options.keep.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(pickle.dumps(outcomes))
    return outcomes, seconds


def print_log(log):
    print("".join(f"      | {line}\n" for line in log.splitlines()), end="")


def report(suite, native, vgpu, verbose):
    """Cases that end alike share a line."""
    counts, groups, messages = Counter(), defaultdict(list), Counter()
    for name, outcome in vgpu.items():
        verdict, reason = compare(native[name], outcome)
        counts[verdict] += 1
        messages.update({line for line in outcome.log.splitlines() if line.startswith("vgpu")})
        # Many operators lack some of the types, but every other case is meant to run.
        unexpected = reason and (suite != "ops" or verdict == "skipped")
        if verdict in FAILURES or unexpected or verbose:
            groups[verdict, reason[:300]].append(name)
    for shown, ((verdict, reason), names) in enumerate(groups.items()):
        print(f"  {verdict} ({len(names)}): {reason}\n    {' '.join(names[:40])}")
        if verbose or (shown < LOGS_SHOWN and verdict != "skipped"):
            print_log((native if verdict == "refused natively" else vgpu)[names[0]].log[-900:])
    for message, count in messages.most_common():
        print(f"  said in {count}: {message}")
    return counts


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", default=SUITES, help=f"of {', '.join(SUITES)}; default: all")
    add("-k", default="", metavar="REGEX", help="only the cases whose names match")
    add("-v", action="store_true", help="list every case")
    add("--jobs", type=int, default=max(1, min(8, os.cpu_count() // 2)), help="on each side")
    add("--limit", type=int, default=600, help="seconds after which a side starts no case")
    add("--case-limit", type=int, default=60, help="seconds after which a case is ended")
    add("--keep", type=Path, metavar="DIR", help="keep the native outcomes there, and reuse them")
    add("--vm", action="store_true", help="run vgpu's side in a VM")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()!r}")
    return options


def main():
    options = parse_options()
    if not Path("/dev/nvidiactl").exists():
        print("skipped: needs an NVIDIA GPU")
        return SKIPPED
    if not importlib.util.find_spec("numpy"):
        print(f"skipped: {sys.executable} lacks numpy")
        return SKIPPED
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Some of PyTorch's samples come from a set of strings.
    os.environ["PYTHONHASHSEED"] = "0"
    prefix = os.environ.get("VGPU_PREFIX")
    launcher = [Path(prefix, "bin/vgpu") if prefix else "vgpu"]
    launcher += ["vm", "--memory=8G"] if options.vm else ["run"]
    # Isolated, since a case that hangs is killed.
    launcher += ["--mode=isolated", "--"]

    total = Counter()
    for suite in options.suites:
        print(f"{suite}:", flush=True)
        with ThreadPoolExecutor() as pool:
            on_vgpu = pool.submit(run_side, launcher, suite, options)
            native, native_seconds = run_native(suite, options)
            vgpu, vgpu_seconds = on_vgpu.result()
        counts = report(suite, native, vgpu, options.v)
        summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        times = f"{native_seconds:.0f} s natively, {vgpu_seconds:.0f} s on vgpu"
        print(f"{suite}: {len(vgpu)} cases: {summary} ({times})", flush=True)
        total += counts
    if any(total[verdict] for verdict in FAILURES):
        return 1
    return 0 if total["identical"] + total["close"] else SKIPPED


if __name__ == "__main__":
    sys.exit(main())
