# SPDX-License-Identifier: MIT
"""What a case gave on one side, and how two sides compare."""

from dataclasses import dataclass, field

# As a part of the array's largest value. Kernels that add atomically do so in no fixed order.
TOLERANCES = {"float64": 1e-9, "complex128": 1e-9, "float32": 1e-4, "complex64": 1e-4}
HALF_TOLERANCE = 2e-2
FAILURES = ("differ", "failed", "unreached")


class Absent(Exception):
    """This machine lacks what the case needs."""


@dataclass
class Outcome:
    state: str  # done, raised, crashed, absent or unreached
    reason: str = ""
    values: list = field(default_factory=list)  # of (the type's name, a NumPy array)
    seconds: float = 0
    log: str = ""


def compare_arrays(kind, native, vgpu):
    import numpy as np

    if native.shape != vgpu.shape:
        return "differ", f"shape {native.shape} against {vgpu.shape}"
    inexact = native.dtype.kind in "fc"
    if np.array_equal(native, vgpu, equal_nan=inexact):
        return "identical", ""
    scale = np.abs(native[np.isfinite(native)]).max(initial=0) if inexact else 0
    if inexact:
        margin = TOLERANCES.get(kind, HALF_TOLERANCE) * scale
        wrong = ~np.isclose(native, vgpu, rtol=0, atol=margin, equal_nan=True)
    else:
        wrong = native != vgpu
    if not wrong.any():
        return "close", ""
    first = f"{native[wrong][0]!s} natively, {vgpu[wrong][0]!s} on vgpu"
    return "differ", f"{wrong.sum()} of {kind}{list(native.shape)}, the first {first}"


def compare(native, vgpu):
    """Returns the verdict and its reason."""
    if native.state == "absent":
        return "skipped", native.reason
    if "unreached" in (native.state, vgpu.state):
        return "unreached", ""
    if native.state == "raised" and vgpu.state == "done":
        return "differ", f"only natively, {native.reason}"
    if native.state == "crashed" or (native.state == "raised" and native.reason == vgpu.reason):
        return "refused natively", native.reason
    if vgpu.state != "done":
        natively = f" (natively, {native.reason})" if native.reason else ""
        return "failed", f"{vgpu.state}: {vgpu.reason[:150]}{natively}"
    if [kind for kind, _ in native.values] != [kind for kind, _ in vgpu.values]:
        return "differ", "in the number or types of the results"
    overall = "identical"
    for index, (kind, array) in enumerate(native.values):
        verdict, reason = compare_arrays(kind, array, vgpu.values[index][1])
        if verdict == "differ":
            return verdict, f"result {index}: {reason}"
        if verdict == "close":
            overall = verdict
    return overall, ""
