"""Writes, views, and memory that is shared with NumPy."""

import gc

import anfora as af
import numpy as np
import pytest


def test_a_write_reaches_views_and_exports_but_not_copies():
    x = af.tensor([1.0, 2.0])
    copies = af.tensor(x), x.astype(af.float32), +x, x.copy()
    views = x.detach(), x.numpy(), memoryview(x), np.asarray(x)
    x[...] = 7
    assert [np.asarray(copy).tolist() for copy in copies] == [[1, 2]] * 4
    assert [np.asarray(view).tolist() for view in views] == [[7, 7]] * 4
    copies[0][...] = 9
    views[0][...] = 8
    assert (x.numpy().tolist(), views[1].tolist()) == ([8, 8], [8, 8])


def test_dlpack_shares_memory_both_ways():
    x = af.tensor([1.0, 2.0])
    before, shared = x.copy(), np.from_dlpack(x)
    after = x.copy()
    shared[0] = 5
    x[...] = x * 2
    assert shared.tolist() == [10, 4]
    assert before.numpy().tolist() == after.numpy().tolist() == [1, 2]
    del x
    gc.collect()
    assert shared.tolist() == [10, 4]


@pytest.mark.parametrize("share", [af.asarray, af.from_dlpack, lambda a: af.asarray(a.data)])
def test_a_tensor_on_an_arrays_memory(share):
    array = np.zeros((2, 3), np.int16)
    x = share(array)
    view = x.detach()
    array[0] = 4
    assert (x.dtype, x.sum().item(), view.sum().item()) == (af.int16, 12, 12)
    x[...] = 1
    assert array.sum() == 6


def test_memory_that_cannot_be_shared_or_written():
    array = np.zeros((2, 3))
    assert not np.shares_memory(af.asarray(array.T).numpy(), array)
    with pytest.raises(BufferError, match="contiguous"):
        af.asarray(array.T, copy=False)
    with pytest.raises(ValueError, match="read-only array"):
        af.asarray(memoryview(b"abc"))[...] = 0


def test_devices():
    x = af.tensor([1.0], device="cpu:0")
    assert (x.device, x.device.type, x.device.id) == ("cpu", "cpu", 0)
    assert x.to("cpu") is x.to(x.device) is x
    assert x.to(af.int8).dtype == x.to("int8").dtype == af.int8
    assert x.to(dtype=af.int8).dtype == x.to("cpu", af.int8).dtype == af.int8
    assert x.to(device="cpu") is x
    assert (af.Device("cuda"), af.Device("cuda:3").id) == ("cuda:0", 3)
    with pytest.raises(NotImplementedError, match="CUDA"):
        x.to("cuda:63")
    with pytest.raises(ValueError, match="not 'gpu'"):
        x.to("gpu")
