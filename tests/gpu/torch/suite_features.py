# SPDX-License-Identifier: MIT
"""What programs use of PyTorch beyond single operators. Each case has a process of its own."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from outcome import Absent
from torch import nn

CASES = []


def case(function):
    CASES.append(function)
    return function


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda").to(dtype)


def gradients(model, loss):
    return loss, torch.autograd.grad(loss, list(model.parameters()))


def works_or_fails_clearly(attempt, *words):
    """For libraries that vgpu does not forward: a right result, or an exception that names one."""
    try:
        attempt()
    except (RuntimeError, ValueError) as error:
        print(f"vgpu test: {words[0]} fails with {str(error)[:200]!r}")
        assert any(word in str(error).lower() for word in words)
    return random(4).sum()


@case
def device_properties():
    properties = torch.cuda.get_device_properties()
    versions = torch.backends.cudnn.version(), torch.cuda.get_device_capability()
    return str(properties), versions, torch.cuda.device_count(), torch.cuda.mem_get_info()[1]


@case
def training_step():
    """cuDNN and cuBLAS, with so little Python that an emulated CPU gets through it."""
    layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(3136, 10)
    model, images = nn.Sequential(*layers).cuda(), random(8, 3, 16, 16)
    assert torch.backends.cudnn.is_acceptable(images)
    losses = []
    for _ in range(2):
        loss = nn.functional.cross_entropy(model(images), torch.arange(8, device="cuda"))
        with_gradients = zip(model.parameters(), gradients(model, loss)[1], strict=True)
        for parameter, gradient in with_gradients:
            parameter.data -= 0.001 * gradient
        losses.append(loss.item())
    assert losses[1] < losses[0]
    return losses, model.state_dict()


@case
def autograd_in_threads():
    def differentiate(x):
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(20):
                (x @ x).tanh().sum().backward()
            return x.grad.cpu()

    inputs = [random(64, 64).requires_grad_() for _ in range(4)]
    torch.cuda.synchronize()
    with ThreadPoolExecutor(len(inputs)) as pool:
        return list(pool.map(differentiate, inputs))


@case
def forked_data_loader():
    total = random(256)
    data = torch.utils.data.TensorDataset(torch.randn(512, 256))
    loader = torch.utils.data.DataLoader(
        data, 32, num_workers=2, pin_memory=True, multiprocessing_context="fork"
    )
    for _ in range(2):
        for (batch,) in loader:
            assert batch.is_pinned()
            total += batch.cuda(non_blocking=True).sum(0)
    return total


@case
def expandable_segments():
    torch._C._accelerator_setAllocatorSettings("expandable_segments:True")
    sums = []
    for _ in range(2):
        blocks = [random(n << 20) for n in (1, 7, 30, 3)]
        assert all(segment["is_expandable"] for segment in torch.cuda.memory_snapshot())
        sums += [(block.sum(), block.cpu()[-5:]) for block in blocks]
        del blocks
        torch.cuda.empty_cache()
    return sums


def compiled(mode):
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    model = nn.Sequential(nn.Linear(64, 64), nn.GELU(), nn.LayerNorm(64)).cuda()
    fast, x = torch.compile(model, mode=mode, fullgraph=True), random(32, 64)
    with torch.no_grad():
        return [fast(x + i).clone() for i in range(4)]


@case
def compile_with_triton():
    return compiled("default")


@case
def compile_into_graphs():
    return compiled("reduce-overhead")


@case
def cuda_graph():
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.Dropout(), nn.Flatten(), nn.Linear(288, 4)).cuda()
    x, graph, stream = random(4, 3, 8, 8), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        gradients(model, model(x).sum())
    with torch.cuda.graph(graph, stream=stream):
        loss, weights = gradients(model, model(x).square().sum())
    results = []
    for _ in range(3):
        x.add_(1)
        graph.replay()
        results += [loss.clone(), *(weight.clone() for weight in weights)]
    return results


@case
def out_of_memory():
    try:
        torch.empty(2 * torch.cuda.mem_get_info()[1], dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        return random(16, 16) @ random(16, 16)
    raise AssertionError("twice the GPU's memory was granted")


@case
def profiler():
    x = random(64, 64)
    with torch.profiler.profile() as profile:
        y = (x @ x).sum().item()
    [product] = [row for row in profile.key_averages() if row.key == "aten::mm"]
    assert product.cpu_time_total > 0
    return y, product.count


@case
def nccl():
    def reduce():
        distributed, x = torch.distributed, torch.ones(4, device="cuda")
        distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
        distributed.all_reduce(x)
        assert x.sum().item() == 4

    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    return works_or_fails_clearly(reduce, "nccl")


@case
def cufile():
    def round_trip():
        x, y = torch.ones(1024, device="cuda"), torch.zeros(1024, device="cuda")
        file = torch.cuda.gds.GdsFile("data", os.O_CREAT | os.O_RDWR)
        file.save_storage(x.untyped_storage())
        file.load_storage(y.untyped_storage())
        assert y.equal(x)

    # cuFile leaves a log in the working directory.
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        return works_or_fails_clearly(round_trip, "cufile")


@case
def cusparselt():
    def multiply():
        a = torch.tensor([0, 0, 1, 1], device="cuda").half().tile(128, 32)
        assert torch._cslt_sparse_mm(torch._cslt_compress(a), a).equal(a @ a)

    return works_or_fails_clearly(multiply, "cusparselt")


@case
def recurrent_layers():
    results = []
    for layer in nn.LSTM, nn.GRU:
        model = layer(16, 32, 2, dropout=0.25, bidirectional=True).cuda()
        packed = nn.utils.rnn.pack_padded_sequence(random(6, 3, 16), [6, 4, 2])
        results += gradients(model, model(random(5, 3, 16))[0].square().sum())
        results += gradients(model, model(packed)[0].data.square().sum())
    return results


@case
def cudnn_ctc_loss():
    scores = random(20, 2, 6).log_softmax(2).requires_grad_()
    targets = torch.randint(1, 6, (9,), dtype=torch.int32)
    assert torch._use_cudnn_ctc_loss(scores, targets, [20, 20], [4, 5], 0)
    loss = nn.functional.ctc_loss(scores, targets, [20, 20], [4, 5])
    return loss, torch.autograd.grad(loss, scores)


@case
def cudnn_attention():
    from torch.nn.attention import SDPBackend, sdpa_kernel

    inputs = [random(2, 4, 128, 64, dtype=torch.bfloat16).requires_grad_() for _ in range(3)]
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        output = nn.functional.scaled_dot_product_attention(*inputs, is_causal=True)
    return output, torch.autograd.grad(output.square().sum(), inputs)


@case
def cudnn_benchmark():
    torch.backends.cudnn.benchmark = True
    model = nn.Conv2d(16, 16, 3).cuda().half().to(memory_format=torch.channels_last)
    return gradients(model, model(random(4, 16, 16, 16, dtype=torch.half)).square().mean())


@case
def narrow_products():
    a, b, one = 4 * random(32, 64), 4 * random(48, 64), torch.ones((), device="cuda")
    results = [torch._int_mm(a.char(), b.char().t())]
    if torch.cuda.get_device_capability() >= (8, 9):
        a, b = (x.to(torch.float8_e4m3fn) for x in (a, b))
        results.append(torch._scaled_mm(a, b.t(), one, 2 * one, out_dtype=torch.bfloat16))
    return results


@case
def sparse_products():
    dense, a = random(32, 32), random(32, 32).relu()
    coo, csr, bsr = a.to_sparse(), a.to_sparse_csr(), a.to_sparse_bsr(4)
    upper = (a.triu() + 8 * torch.eye(32, device="cuda")).to_sparse_csr()
    products = coo @ dense, csr @ dense, bsr @ dense, csr @ dense[0], coo @ coo, csr @ csr
    return products, csr + csr, torch.triangular_solve(dense, upper).solution


def run(function):
    if not torch.cuda.is_available():
        raise Absent("PyTorch finds no CUDA device")
    torch.manual_seed(0)
    return function()


def cases():
    return {function.__name__: partial(run, function) for function in CASES}
