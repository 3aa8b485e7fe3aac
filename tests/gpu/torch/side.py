# SPDX-License-Identifier: MIT
"""Runs one suite's cases in several processes, and writes their outcomes to stdout as a pickle.

A suite is a module suite_NAME with `cases()`, a dict of functions that return numbers, strings,
arrays or nests of them. Importing it must not start CUDA: the processes are forked afterwards, so
that replacing one that has crashed is cheap. Each takes the next case whose log does not exist.
"""

import argparse
import faulthandler
import importlib
import os
import pickle
import re
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
from outcome import Absent, Outcome

LOG_TAIL = 3000


def flatten(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in flatten(item)]
    if not hasattr(value, "is_cuda"):
        plain = isinstance(value, int | float | complex) or hasattr(value, "__array__")
        array = np.asarray(value if plain else str(value))
        return [(str(array.dtype), array.astype("f") if array.dtype.kind == "V" else array)]
    tensor = value.detach().cpu().to_dense().resolve_conj().resolve_neg()
    if tensor.is_complex() and tensor.itemsize < 8:
        tensor = tensor.cfloat()
    elif tensor.is_floating_point() and tensor.itemsize < 4:
        tensor = tensor.float()
    return [(str(value.dtype).removeprefix("torch."), tensor.numpy())]


def attempt(function):
    began = time.monotonic()
    try:
        outcome = Outcome("done", values=flatten(function()))
    except Absent as reason:
        outcome = Outcome("absent", str(reason))
    except Exception as error:
        traceback.print_exc(limit=-4)
        outcome = Outcome("raised", f"{type(error).__name__}: {error}".splitlines()[0])
    outcome.seconds = time.monotonic() - began
    return outcome


def work(suite, cases, folder, options):
    for index, function in enumerate(cases.values()):
        if time.monotonic() > options.deadline:
            return
        try:
            log = os.open(folder / f"{index}.log", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        except FileExistsError:
            continue
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        faulthandler.dump_traceback_later(options.case_limit * 0.9)
        signal.alarm(options.case_limit)
        (folder / f"{os.getpid()}.case").write_text(str(index))
        outcome = attempt(function)
        (folder / f"{index}.outcome").write_bytes(pickle.dumps(outcome))
        sys.stdout.flush()
        if not hasattr(suite, "can_go_on") or not suite.can_go_on(outcome):
            return


def supervise(suite, cases, folder, options):
    """Returns how the processes ended, by the last case of each."""
    endings, running = {}, 0
    while True:
        more = not (folder / f"{len(cases) - 1}.log").exists()
        if more and running < min(options.jobs, len(cases)) and time.monotonic() < options.deadline:
            running += 1
            if os.fork() == 0:
                try:
                    work(suite, cases, folder, options)
                finally:
                    os._exit(0)
        elif running:
            pid, status = os.wait()
            running -= 1
            if (last := folder / f"{pid}.case").exists():
                endings[int(last.read_text())] = os.waitstatus_to_exitcode(status)
        else:
            return endings


def collect(folder, index, endings):
    log, result = folder / f"{index}.log", folder / f"{index}.outcome"
    if not log.exists():
        return Outcome("unreached", "the time ran out before it")
    if result.exists():
        outcome = pickle.loads(result.read_bytes())
    else:
        code = endings.get(index, 0)
        outcome = Outcome("crashed", signal.strsignal(-code) if code < 0 else f"status {code}")
    outcome.log = log.read_text(errors="replace")[-LOG_TAIL:]
    return outcome


def run_suite(options):
    suite = importlib.import_module(f"suite_{options.suite}")
    cases = {name: case for name, case in suite.cases().items() if re.search(options.k, name)}
    if not cases:
        return {}
    options.deadline = time.monotonic() + options.limit
    with tempfile.TemporaryDirectory() as folder:
        endings = supervise(suite, cases, Path(folder), options)
        return {name: collect(Path(folder), index, endings) for index, name in enumerate(cases)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("-k", required=True)
    for name in ["--jobs", "--limit", "--case-limit"]:
        parser.add_argument(name, type=int, required=True)
    options = parser.parse_args()

    faulthandler.enable()
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)
        try:
            outcomes = run_suite(options)
        except ModuleNotFoundError as error:
            outcomes = {options.suite: Outcome("absent", f"{sys.executable} lacks {error.name}")}
        pickle.dump(outcomes, output)


if __name__ == "__main__":
    main()
