"""The examples that train, at small sizes."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def run(name, *args, status=0):
    command = [sys.executable, EXAMPLES / name, *args]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert process.returncode == status, process.stderr
    return process


def numbers_after(word, text):
    return [float(number) for number in re.findall(rf"{word}:? ([\d.]+)", text)]


def idx(array):
    sizes = np.array(array.shape, ">u4").tobytes()
    return bytes([0, 0, 8, array.ndim]) + sizes + array.astype(np.uint8).tobytes()


@pytest.fixture
def digits():
    """Noisy images with a bright row that tells their label. The files are packed variously."""
    rng = np.random.default_rng(0)
    for name, count, suffix, pack in ("train", 210, "", bytes), ("t10k", 50, ".gz", gzip.compress):
        images, labels = rng.integers(60, size=(count, 28, 28)), rng.integers(10, size=count)
        images[range(count), labels] = 255
        Path(f"{name}-images-idx3-ubyte{suffix}").write_bytes(pack(idx(images)))
        Path(f"{name}-labels{'.' if suffix else '-'}idx1-ubyte").write_bytes(idx(labels))


def test_mnist_learns_alike_in_each_mode(digits):
    options = "--data", ".", "--epochs", "2", "--batch-size", "20", "--device", "cpu"
    losses = []
    for mode in "eager", "compiled", "program":
        process = run("mnist.py", *options, "--mode", mode)
        assert numbers_after("accuracy", process.stdout)[0] >= 90
        assert "epoch 2/2: 210/210 images" in process.stderr
        losses.append(numbers_after("loss", process.stderr))
    np.testing.assert_allclose(losses[1:], losses[:1] * 2, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (IMAGES, None, "there is no train-images"),
        (IMAGES, b"<html>", "is not an IDX file"),
        (IMAGES, idx(np.zeros((210, 28, 28)))[:-1], "has 164639 bytes of data"),
        (IMAGES, gzip.compress(b"text")[:-3], "can't be read"),
        (LABELS, idx(np.zeros(9)), "not 9 labels"),
        (LABELS, idx(np.full(210, 10)), "from 0 to 9, not 10"),
    ],
    ids=["missing", "other", "short", "damaged", "count", "label"],
)
def test_mnist_refuses_bad_files(digits, name, data, message):
    Path(name).unlink() if data is None else Path(name).write_bytes(data)
    assert message in run("mnist.py", "--data", ".", status=2).stderr


def test_mnist_refuses_a_bad_device(digits):
    assert "not 'gpu'" in run("mnist.py", "--data", ".", "--device", "gpu", status=2).stderr


def test_cnn():
    assert numbers_after("accuracy", run("cnn.py").stdout)[0] >= 90


def test_rnn():
    sizes = "--length", "10", "--input-size", "4", "--hidden-size", "32"
    losses = numbers_after("loss", run("rnn.py", *sizes).stdout)
    assert losses[-1] < losses[0] / 10


def test_beam_search_finds_the_words_by_their_frequency():
    assert run("beam_search.py").stdout == "0.4 graph\n0.3 tensor\n0.2 grad\n0.1 grid\n"
