"""Python on a CUDA device against the CPU. A plain script, as a GPU's machine may lack pytest."""

import contextlib
import ctypes
import os
import pickle
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anfora as af
import numpy as np
from anfora import nn, ops, optim

RNG = np.random.default_rng(0)


def draw(*shape):
    return RNG.standard_normal(shape, np.float32)


def close(actual, expected, tolerance=2e-4):
    assert (actual.device, actual.dtype, actual.shape) == ("cuda:0", expected.dtype, expected.shape)
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), tolerance, tolerance)


@contextlib.contextmanager
def raises(kind, pattern):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), error
    else:
        raise AssertionError(f"no {kind.__name__}")


@contextlib.contextmanager
def placed():
    """Gives a list that then has the text of each snapshot of the pass `place`."""
    texts = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(SAVE_GRAPHS="2", SAVE_GRAPHS_PATH=folder, SAVE_GRAPHS_DATA="0")
        yield texts
        os.environ["SAVE_GRAPHS"] = "0"
        texts += [path.read_text() for path in Path(folder).glob("*_place_*.ir")]


def counted(name, work):
    """None on a real GPU."""
    count = getattr(ctypes.CDLL("libcuda.so.1"), "cuda_double_count", lambda name: None)
    before = count(name.encode())
    work()
    return None if before is None else count(name.encode()) - before


def check_tensors():
    x = af.tensor([[1.0, 2.0], [3.0, 4.0]], device="cuda")
    kept, row = x.copy(), x[0]
    row[1] = 9
    x[x > 8] = af.tensor(7.0)
    assert (x.tolist(), row.tolist(), kept[0, 1].item()) == ([[1, 7], [3, 4]], [1, 7], 2)
    assert repr(row) == "tensor([1., 7.], dtype=float32, device='cuda:0')"
    assert x.to("cuda:0") is x and x.to("cpu").device == "cpu"
    made = af.tensor(x), af.ones_like(x), af.arange(3, device="cuda"), x + np.float32([1, 2])
    assert {y.device for y in (*made, pickle.loads(pickle.dumps(x)))} == {"cuda:0"}
    host = af.zeros((2, 2))
    host[...] = x
    assert host.device == "cpu" and host.tolist() == np.asarray(x).tolist()


def check_gradients_come_home():
    w, v = af.tensor([1.0, 2.0], requires_grad=True), af.ones(2, device="cuda", requires_grad=True)
    for wrap in (lambda f: f), af.to_static:
        w.grad = v.grad = None
        wrap(lambda: (w.to("cuda") * v * w).sum())().backward()
        assert (w.grad.device, w.grad.tolist()) == ("cpu", [2, 4])
        assert (v.grad.device, v.grad.tolist()) == ("cuda:0", [1, 4])


def check_dlpack():
    class Foreign:
        __dlpack_device__ = staticmethod(lambda: x.__dlpack_device__())
        __dlpack__ = staticmethod(lambda **options: x.__dlpack__(**options))

    x = af.arange(4, dtype=af.float32, device="cuda")
    before, shared, doubled = x.copy(), af.from_dlpack(Foreign()), af.to_static(lambda: x * 2)
    doubled()
    shared[0] = 5
    x[1] = 6
    assert x.tolist() == shared.tolist() == [5, 6, 2, 3] and before.tolist() == [0, 1, 2, 3]
    assert doubled().tolist() == [10, 12, 4, 6] and x.__dlpack_device__() == (2, 0)
    beyond = ops.take(x, af.tensor([4], device="cuda"))
    del shared  # which waits, but must leave the failure
    with raises(ValueError, "out of range"):
        beyond.numpy()
    whole, x = x, x.detach().reshape(2, 2)
    af.from_dlpack(Foreign())[1, 1] = 8
    x = x.T
    assert af.from_dlpack(Foreign()).tolist() == [[5, 2], [6, 8]] and whole[3].item() == 8
    with raises(BufferError, "allow a copy"):
        x.__dlpack__(copy=False)
    with raises(ValueError, "out of range"):
        ops.take(x, af.tensor([4], device="cuda")).__dlpack__()
    with raises(ValueError, "without a copy"):
        x.__array__(copy=False)


def check_errors_leave_it_usable():
    x, index = af.ones(20, device="cuda"), af.tensor([3, 20], device="cuda")
    with raises(MemoryError, "memory"):
        af.ones(2**40, af.float64, device="cuda")
    for take in ops.take, af.to_static(ops.take):
        with raises((IndexError, ValueError), "index 20 is out of range"):
            take(x, index).numpy()
        assert take(x, index - 1).tolist() == [1, 1]
    with raises((NotImplementedError, ValueError), "cuda:63"):
        x.to("cuda:63")


def check_a_failure_reaches_the_thread_of_its_call():
    take, x = af.to_static(ops.take), af.ones(20, device="cuda")

    def n_failures(last):
        index, count = af.tensor([3, last], device="cuda"), 0
        for _ in range(100):
            try:
                take(x, index)
            except ValueError:
                count += 1
        return count

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(n_failures, [19, 20])) == [0, 100]


class Recurrent(nn.Module):
    def __init__(self):
        self.embed, self.cell, self.out = nn.Embedding(9, 6), nn.RNNCell(6, 5), nn.Linear(5, 3)

    def forward(self, tokens):
        first = af.zeros((len(tokens), 5))
        _, last = af.foreach(lambda x, h: ([], self.cell(x, h)), self.embed(tokens.T), first)
        return self.out(last)


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.2), nn.Linear(36, 3)),
    )


def train(make, x, device, wrap):
    af.random.seed(0)
    net, labels = make().to(device), np.arange(len(x)) % 3
    optimizer = optim.SGD(net.parameters(), lr=0.1, momentum=0.9)

    @wrap
    def step(x):
        optimizer.minimize(nn.functional.cross_entropy(net(x), labels))

    for _ in range(3):
        step(af.tensor(x, device=device))
    with af.no_grad():
        return [*net.state_dict().values(), wrap(net.eval())(af.tensor(x, device=device))]


def check_training():
    for make, x in (convolutional, draw(4, 2, 6, 6)), (Recurrent, RNG.integers(9, size=(6, 4))):
        with placed() as texts:
            for wrap in (lambda f: f), af.to_static:
                for pair in zip(*(train(make, x, d, wrap) for d in ("cuda", "cpu")), strict=True):
                    close(*pair)
        assert len(texts) == 2 and not any('to: "cpu"' in text for text in texts), texts


def check_control_flow_waits_only_for_conditions():
    def scan(x, n):
        best = x[0].argmax()
        for i in range(n):
            best = (x[i % len(x)] + x[best % len(x)]).argmax()
        return best

    def halve(x):
        while x.max() > 1:
            x = x / 2
        return x

    x = af.tensor(np.linspace(-8, 8, 40, dtype=np.float32).reshape(2, 20))
    remote = x.to("cuda")
    # The scan's one download asks whether an index was out of range.
    for function, more, n_downloads in (scan, [af.tensor(9)], 1), (halve, [], 4):
        static = af.to_static(function)
        close(static(remote, *more), function(x, *more))
        assert counted("downloads", lambda: static(remote, *more)) in (None, n_downloads)  # noqa: B023


def check_a_fallback_is_shown():
    with placed() as texts:
        found = af.to_static(lambda x: ops.nonzero(x > 0)[0] * 2)(af.arange(-20, 3, device="cuda"))
    close(found, af.tensor([42, 44]))
    assert re.search(r'Copy\(.*"cpu".*NonZero\(.*Copy\(.*"cuda"', texts[0], re.S), texts
    assert "there is no GPU kernel for this NonZero" in texts[0]


def check_weights_are_uploaded_once():
    net = nn.Linear(64, 64).eval()
    with tempfile.TemporaryDirectory() as folder:
        af.save(net, f"{folder}/m.ir", [af.InputSpec([None, 64])])
        model = af.load(f"{folder}/m.ir", device="cuda")
    close(model(x := draw(2, 64)), net(x))
    assert counted("uploaded_bytes", lambda: model(draw(3, 64))) in (None, 3 * 64 * 4)


for name, check in list(globals().items()):
    if name.startswith("check_"):
        print(name, flush=True)
        check()
