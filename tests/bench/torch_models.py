# SPDX-License-Identifier: MIT
"""Ordinary PyTorch jobs on random weights: one JSON line each, with time per step and a result.

Run it natively and through vgpu on one machine; results must agree, and the times give the ratio.
Usage: torch_models.py [--steps N] [JOB...]
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable

import torch

Step = Callable[[], torch.Tensor]


def trainer(model: torch.nn.Module, loss: Step) -> Step:
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            value = loss()
        value.backward()
        optimizer.step()
        return value.detach()

    return step


def gpt2() -> torch.nn.Module:
    from transformers import GPT2Config, GPT2LMHeadModel

    return GPT2LMHeadModel(GPT2Config()).cuda()


def small_ops() -> Step:
    """Bound by launches: 1,000 tiny kernels."""
    start = torch.rand(1024).cuda()

    def step() -> torch.Tensor:
        x = start.clone()
        for _ in range(500):
            x.mul_(0.999).add_(0.001)
        return x.sum()

    return step


def gpt2_decode() -> Step:
    """Bound by launches and round trips: 16 tokens, batch 1, eager."""
    model, prompt = gpt2().half().eval(), torch.randint(50257, (1, 32)).cuda()
    mask = torch.ones_like(prompt)
    return lambda: model.generate(
        prompt, attention_mask=mask, min_new_tokens=16, max_new_tokens=16, pad_token_id=0
    ).sum()


def gpt2_train() -> Step:
    """Bound by the GPU: 16 sequences of 1,024 tokens."""
    model, tokens = gpt2(), torch.randint(50257, (16, 1024)).cuda()
    return trainer(model, lambda: model(tokens, labels=tokens).loss)


def resnet50_train() -> Step:
    """cuDNN, with a batch of 128 copied from pinned memory in every step."""
    from torchvision.models import resnet50

    model = resnet50().cuda()
    images, labels = torch.rand(128, 3, 224, 224).pin_memory(), torch.randint(1000, (128,)).cuda()
    return trainer(
        model,
        lambda: torch.nn.functional.cross_entropy(model(images.cuda(non_blocking=True)), labels),
    )


def compiled_mlp() -> Step:
    """torch.compile: Triton kernels through the driver API, replayed as CUDA graphs."""
    layers = [m for _ in range(8) for m in (torch.nn.Linear(1024, 1024), torch.nn.GELU())]
    model = torch.compile(torch.nn.Sequential(*layers).cuda(), mode="reduce-overhead")
    x = torch.rand(64, 1024).cuda()
    return torch.no_grad()(lambda: model(x).sum())


JOBS = {f.__name__: f for f in (small_ops, gpt2_decode, gpt2_train, resnet50_train, compiled_mlp)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    args = parser.parse_args()
    for name in args.jobs:
        torch.manual_seed(0)
        step, times = JOBS[name](), []
        for _ in range(3 + args.steps):
            began = time.perf_counter()
            result = step().item()
            times.append(time.perf_counter() - began)
        ms = round(1e3 * statistics.median(times[3:]), 3)
        print(json.dumps({"job": name, "ms_per_step": ms, "result": result}), flush=True)
