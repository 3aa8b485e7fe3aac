#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""PyTorch's measuring program for `vgpu bench`. requests.h describes the conversation."""

import ctypes
import os
import statistics
import sys
import time
import traceback

CU_DEVICE_ATTRIBUTE_MPS_ENABLED = 133
# Some backward kernels add in no fixed order, and training in bfloat16 lets that grow.
TRAINING_TOLERANCE = 0.01


class Session:
    def __init__(self):
        import torch
        import torch_models

        self.torch, self.jobs = torch, torch_models.JOBS
        self.job, self.step, self.results = "", None, []

    def time_steps(self, job, count):
        if job != self.job:
            self.job, self.step, self.results = "", None, []
            self.torch.cuda.empty_cache()
            self.torch.manual_seed(0)
            self.job, self.step = job, self.jobs[job]()
        times = []
        for _ in range(count):
            began = time.perf_counter()
            self.results.append(self.step().item())
            times.append(time.perf_counter() - began)
        return statistics.median(times)

    def answer(self, request, count):
        match request:
            case "device":
                return self.torch.cuda.get_device_name()
            case "software":
                return f"{self.torch.__version__}, {sys.executable}"
            case "mps":
                return is_mps_client()
            case "results":
                return " ".join(map(repr, self.results))
            case "tolerance":
                return TRAINING_TOLERANCE if self.job.endswith("_train") else 0
        try:
            return self.time_steps(request, count)
        except ModuleNotFoundError as error:
            return lacking(error)


def is_mps_client():
    value = ctypes.c_int()
    query = ctypes.CDLL("libcuda.so.1").cuDeviceGetAttribute
    if status := query(ctypes.byref(value), CU_DEVICE_ATTRIBUTE_MPS_ENABLED, 0):
        raise RuntimeError(f"cuDeviceGetAttribute gave error {status}")
    return value.value


def lacking(error):
    return f"absent: {sys.executable} lacks {error.name}; install it with pip"


def converse():
    try:
        session = Session()
    except ModuleNotFoundError as error:
        yield lacking(error)
        return
    if not session.torch.cuda.is_available():
        yield "absent: PyTorch finds no CUDA device"
        return
    yield "ready"
    for line in sys.stdin:
        request, count = line.split()
        yield session.answer(request, int(count))


def main():
    # What libraries print must not pass for an answer.
    with os.fdopen(os.dup(1), "w", buffering=1) as answers:
        os.dup2(2, 1)
        try:
            for answer in converse():
                print(answer, file=answers)
        except Exception as error:
            traceback.print_exc()
            print("error:", repr(error), file=answers)
            sys.exit(1)


if __name__ == "__main__":
    main()
