# SPDX-License-Identifier: MIT
"""PyTorch's own operator database: a few samples of each operator, forward and backward."""

import os
import re
import warnings
from functools import partial
from itertools import islice
from unittest import mock

import torch
from outcome import Absent

# The import asks about the GPU, which would start CUDA before the fork. The answers choose only
# which types an operator lists, and every type is tried here anyway.
os.environ["NUMBA_DISABLE_CUDA"] = "1"
with mock.patch.multiple(torch.cuda, is_available=lambda: False, device_count=lambda: 0):
    from torch.testing._internal.common_methods_invocations import op_db

SAMPLES = 4
CANDIDATES = 48
LIBRARY_TYPES = [torch.float16, torch.bfloat16, torch.float64, torch.complex64]
REACHES_LIBRARY = re.compile(
    r"linalg|fft|stft|sparse|conv|mm|mv$|dot|matmul|linear|einsum|attention|batch_norm|ctc_loss"
    r"|instance_norm|grid_sample|affine_grid|cholesky|^lu|qr|svd|pca|solve|inverse|logdet"
    r"|matrix_exp|inner|cdist|^cov$|corrcoef"
)
UNDEFINED_OUTPUT = re.compile(r"empty|^resize_")
ATTENTION_KERNEL = re.compile(r"_(flash|efficient)_attention_forward")


def tensors_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def choose_samples(op, dtype, grad):
    samples = list(islice(op.sample_inputs("cuda", dtype, requires_grad=grad), CANDIDATES))
    # Many begin with empty inputs, which reach no kernel.
    samples = [s for s in samples if all(t.numel() for t in tensors_in(s.input))] or samples
    count = min(SAMPLES, len(samples))
    return [samples[(i + 1) * len(samples) // count - 1] for i in range(count)]


def gradients(sample, output):
    inputs = [t for t in tensors_in([sample.input, sample.args, sample.kwargs]) if t.requires_grad]
    outputs = [t for t in tensors_in(sample.output_process_fn_grad(output)) if t.requires_grad]
    if not inputs or not outputs:
        return []
    weights = [torch.randn_like(t) if t.layout == torch.strided else t.detach() for t in outputs]
    return torch.autograd.grad(outputs, inputs, weights, allow_unused=True)


def defined_outputs(op, output):
    # The generator's state is uninitialized without dropout. With it, the gradients show it.
    return output[:2] + output[4:] if ATTENTION_KERNEL.search(op.name) else output


def repeatable_gradients(op, dtype, found):
    # Hundreds of atomic additions with 8 bits of precision make each element of the image's.
    return found[1:] if "grid_sample" in op.name and dtype == torch.bfloat16 else found


def run(op, dtype):
    if not torch.cuda.is_available():
        raise Absent("PyTorch finds no CUDA device")
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    results = []
    for sample in choose_samples(op, dtype, op.supports_autograd):
        output = op(sample.input, *sample.args, **sample.kwargs)
        results.append(defined_outputs(op, output))
        try:
            results.append(repeatable_gradients(op, dtype, gradients(sample, output)))
        except RuntimeError as error:
            # Some have no derivative. Then both sides must say so.
            print("backward:", error)
            results.append(str(error).splitlines()[0])
    if not results:
        raise NotImplementedError("the database has no sample")
    torch.cuda.synchronize()
    return results


def can_go_on(outcome):
    return outcome.state != "raised" or torch.ones(2, device="cuda").sum().item() == 2


def cases():
    found = {}
    for op in op_db:
        if UNDEFINED_OUTPUT.search(op.name):
            continue
        types = [torch.float32, *(LIBRARY_TYPES if REACHES_LIBRARY.search(op.name) else [])]
        for dtype in types:
            found[f"{op.full_name}:{str(dtype).removeprefix('torch.')}"] = partial(run, op, dtype)
    return found
