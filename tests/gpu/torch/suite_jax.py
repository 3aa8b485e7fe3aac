# SPDX-License-Identifier: MIT
"""JAX's basic operations."""

import os
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from outcome import Absent

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
# XLA would choose among kernels by timing them, and their results differ.
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"


def convolve(x):
    return jax.lax.conv(x.reshape(4, 4, 16, 16), x[:9, :16].reshape(4, 4, 3, 3), (1, 1), "SAME")


def descend(x):
    gradient = jax.grad(lambda w: jnp.tanh(x @ w).var())
    return jax.lax.fori_loop(0, 5, lambda _, w: w - 0.1 * gradient(w), x / 8)


CASES = {
    "elementwise": lambda x: (jnp.sin(x) * 2 + x, x.sum(0), x.argmax()),
    "matmul": lambda x: (x @ x, x.astype(jnp.bfloat16) @ x.astype(jnp.bfloat16)),
    "jit_grad": jax.jit(descend),
    "vmap_scan": jax.vmap(jnp.cumsum),
    "sort": lambda x: (jnp.sort(x.ravel()), jax.lax.top_k(x, 3)),
    "random": lambda x: jax.random.normal(jax.random.key(0), x.shape),
    "convolution": lambda x: (convolve(x), jax.grad(lambda y: convolve(y).var())(x)),
    "fft": jnp.fft.rfft2,
    "solve": lambda x: (jnp.linalg.solve(x, x.T), jnp.linalg.cholesky(x @ x.T + jnp.eye(64))),
    "decompositions": lambda x: (jnp.linalg.qr(x), jnp.linalg.svd(x), jnp.linalg.eigh(x + x.T)),
}


def run(function):
    if jax.default_backend() != "gpu":
        raise Absent("JAX finds no GPU")
    return function(jnp.asarray(np.random.default_rng(0).standard_normal((64, 64), "f")))


def cases():
    return {name: partial(run, function) for name, function in CASES.items()}
