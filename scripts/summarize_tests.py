# SPDX-License-Identifier: MIT
"""Reads meson's testlog.json; names what was skipped or failed, and ends with the totals."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

OUTCOMES = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}
# How pytest and GLib report a case that they skipped inside a test that passed.
SKIPPED_CASE = re.compile(r"^SKIPPED .*|^ok .* # SKIP.*", re.MULTILINE)
# pytest exits with 0 even then.
ONLY_SKIPS = re.compile(r"^\d+ skipped(, \d+ (deselected|warnings?))* in ", re.MULTILINE)


def main(log: Path) -> None:
    totals: Counter[str] = Counter()
    for line in log.read_text().splitlines():
        test = json.loads(line)
        outcome = OUTCOMES.get(test["result"], "failed")
        output = (test.get("stderr", "") + test.get("stdout", "")).strip()
        if outcome == "passed" and ONLY_SKIPS.search(output):
            outcome = "skipped"
        totals[outcome] += 1
        reasons = SKIPPED_CASE.findall(output)
        if outcome == "failed":
            print(f"failed: {test['name']} ({test['result']})")
        elif outcome == "skipped":
            reasons = reasons or output.splitlines()[-1:] or ["no reason given"]
            print(f"skipped: {test['name']}: {reasons[0]}")
        else:
            for reason in reasons:
                print(f"skipped in part: {test['name']}: {reason}")
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
