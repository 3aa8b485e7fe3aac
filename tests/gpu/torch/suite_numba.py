# SPDX-License-Identifier: MIT
"""Numba's CUDA kernels and arrays."""

from functools import partial

import numpy as np
from numba import cuda, float32
from outcome import Absent

# numba-cuda still refers to this alias, which NumPy 2.5 has dropped.
vars(np).setdefault("row_stack", np.vstack)

BLOCK = 128
GRID = 8


def square(x):
    x[cuda.grid(1)] **= 2


def reverse_blocks(x):
    tile = cuda.shared.array(BLOCK, float32)
    tile[cuda.threadIdx.x] = x[cuda.grid(1)]
    cuda.syncthreads()
    x[cuda.grid(1)] = tile[BLOCK - 1 - cuda.threadIdx.x]


def count_signs(x, counts):
    cuda.atomic.add(counts, 1 if x[cuda.grid(1)] > 0 else 0, 1)


def on_device(kernel, x):
    array = cuda.to_device(x)
    cuda.jit(kernel)[GRID, BLOCK](array)
    return array.copy_to_host()


def atomics(x):
    counts = np.zeros(2, np.int32)
    cuda.jit(count_signs)[GRID, BLOCK](x, counts)
    return counts


def pinned_in_stream(x):
    stream, event = cuda.stream(), cuda.event()
    with cuda.pinned(x):
        array = cuda.to_device(x, stream)
        cuda.jit(square)[GRID, BLOCK, stream](array)
        array.copy_to_host(x, stream)
        event.record(stream)
        event.synchronize()
        return x.copy()


def in_place(allocate, x):
    array = allocate(x.shape, x.dtype)
    array[:] = x
    cuda.jit(square)[GRID, BLOCK](array)
    cuda.synchronize()
    return np.array(array)


CASES = {
    "kernel": partial(on_device, square),
    "shared_memory": partial(on_device, reverse_blocks),
    "atomics": atomics,
    "pinned_in_stream": pinned_in_stream,
    "mapped": lambda x: in_place(cuda.mapped_array, x),
    "managed": lambda x: in_place(cuda.managed_array, x),
    "reduce": cuda.reduce(lambda a, b: a + b),
}


def run(function):
    if not cuda.is_available():
        raise Absent("Numba finds no CUDA device, or no NVVM")
    return function(np.random.default_rng(0).standard_normal(GRID * BLOCK, "f"))


def cases():
    return {name: partial(run, function) for name, function in CASES.items()}
