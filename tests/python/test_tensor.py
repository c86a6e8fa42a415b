"""Eager tensors and ops, against NumPy."""

import copy
import operator
import pickle

import anfora as af
import numpy as np
import pytest
from anfora import ops

from .checks import cited_lines

A = np.array([[1.5, -2, 3], [0.25, 5, -6]], np.float32)
B = np.array([2, -2, 0.5], np.float32)


def assert_equal(actual, expected):
    assert isinstance(actual, af.Tensor)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (1.5, af.float32),
        ([[1, 2.5]], af.float32),
        ([1, 2], af.int64),
        (True, af.bool),
        ([], af.float32),
        (np.float64(2), af.float64),
        (np.arange(6, dtype=">i2").reshape(2, 3).T, af.int16),
        (np.zeros((0, 3), np.uint8), af.uint8),
    ],
)
def test_tensor_picks_a_dtype(data, dtype):
    assert_equal(af.tensor(data), np.asarray(data, dtype))


def test_tensor_refuses_what_it_cannot_hold():
    with pytest.raises(NotImplementedError, match="CUDA"):
        af.tensor(1.0, device="cuda:63")
    with pytest.raises(TypeError, match="only a float tensor"):
        af.tensor(1, requires_grad=True)
    for data in "text", 1j, np.zeros(2, np.uint64), None:
        with pytest.raises(TypeError, match="can't hold"):
            af.tensor(data)
    with pytest.raises(ValueError, match="the limit is 8"):
        af.tensor(np.zeros([1] * 9))
    with pytest.raises(TypeError, match="anfora.tensor"):
        af.Tensor([1.0])


def test_reading_and_updating_leave_a_tensor_as_it_is():
    source = A.copy()
    x = af.tensor(source)
    source[:] = 0
    for view in x.numpy(), np.asarray(x), x.numpy().base:
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 7
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.setflags(write=True)
    np.array(x)[0] = 7
    alias = x
    alias += 1
    assert_equal(x, A)


def test_conversions_and_printing():
    assert (int(af.tensor(2.7)), float(af.tensor([[3]])), bool(af.tensor(0.0))) == (2, 3.0, False)
    assert af.tensor([True]).item() is True
    assert list(range(af.tensor(2))) == [0, 1]
    assert (str(af.tensor(2.0)), f"{af.tensor(0.125):.2f}") == ("2.0", "0.12")
    assert repr(af.tensor([1, 2])) == "tensor([1, 2], dtype=int64)"
    assert repr(af.ones(1, requires_grad=True)) == "tensor([1.], dtype=float32, requires_grad=True)"
    assert (repr(round(af.tensor(2.7))), round(af.tensor(0.456), 2)) == ("3", 0.46)
    assert (len(af.tensor(A)), af.tensor(A).ndim) == (2, 2)
    assert_equal(pickle.loads(pickle.dumps(af.tensor(A))), A)
    assert_equal(copy.deepcopy(af.tensor(A)), A)
    with pytest.raises(ValueError, match=r"one element, not one of shape \(2, 3\)"):
        bool(af.tensor(A))


@pytest.mark.parametrize(
    "call",
    [
        *(np.sum, np.std, np.any, np.transpose, np.argmax, np.round),
        lambda x: np.max(a=x, axis=1),
        lambda x: np.mean(x, 0, np.float64),
        lambda x: np.concatenate([x, A]),
        lambda x: np.where(x > 0, x, 0),
    ],
)
def test_numpys_functions_give_arrays(call):
    assert type(call(af.tensor(A))) is type(call(A))
    np.testing.assert_array_equal(call(af.tensor(A)), call(A), strict=True)


def test_an_open_size_is_read_by_numpy_and_shifted():
    def function(x):
        return 1 << np.shape(x)[0], np.size(x) >> np.ndim(x)

    assert af.to_static(function, [af.InputSpec([None, 3])])(A) == (4, 1)


@pytest.mark.parametrize("name", "add sub mul truediv pow lt le gt ge eq ne".split())
@pytest.mark.parametrize("other", [B, 2, 3.0, np.float32(2)], ids=repr)
def test_operators_take_anything_on_either_side(name, other):
    function, a = getattr(operator, name), np.abs(A) if name == "pow" else A
    other = abs(other) if name == "pow" else other
    assert_equal(function(af.tensor(a), other), function(a, other))
    assert_equal(function(other, af.tensor(a)), function(other, a))
    assert_equal(function(af.tensor(a), af.tensor(other, af.float32)), function(a, other))


def test_logic_and_unary_operators():
    p, q = A > 0, B > 0
    for function in operator.and_, operator.or_, operator.xor:
        assert_equal(function(af.tensor(p), q), function(p, q))
        assert_equal(function(True, af.tensor(p)), function(True, p))
    assert_equal(~af.tensor(p), ~p)
    assert_equal(abs(-af.tensor(A)), abs(A))
    assert_equal(B @ af.tensor(A).T, B @ A.T)
    assert af.tensor(1) != "1"


def test_integer_division():
    a, b = np.arange(-7, 8).reshape(-1, 1), np.array([-3, -1, 2, 7])
    assert_equal(af.tensor(a) // b, a // b)
    assert_equal(a % af.tensor(b), a % b)
    assert_equal(af.tensor(a) / b, (a / b).astype(np.float32))
    with pytest.raises(ValueError, match="division by zero"):
        af.tensor(1) // 0


@np.errstate(all="ignore")
def test_float_division():
    b = np.array([-np.inf, -3, -0.1, 0, 0.1, 1, 2.5, np.inf, np.nan])
    a = b.reshape(-1, 1)
    for pair in zip(divmod(af.tensor(a), b), divmod(a, b), strict=True):
        assert_equal(*pair)
    assert [part.item() for part in divmod(7, af.tensor(-2.0))] == [-4, -1]


@pytest.mark.parametrize("dtype", [af.int8, af.uint8, af.int64])
def test_bits(dtype):
    a, b = np.arange(-3, 9).astype(dtype).reshape(-1, 1), np.array([0, 5, 6], dtype)
    for function in operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift:
        assert_equal(function(af.tensor(a), b), function(a, b))
        assert_equal(function(37, af.tensor(b)), function(37, b))
    assert_equal(~af.tensor(a), ~a)


@pytest.mark.parametrize(
    ("dtype", "other", "expected"),
    [
        (af.int8, 1, af.int8),
        (af.int8, 1.0, af.float32),
        (af.bool, 1, af.int64),
        (af.float64, 0.1, af.float64),
        (af.uint8, np.int8(1), af.int16),
        (af.int64, np.float32(1), af.float32),
        (af.float32, np.float64(1), af.float64),
        (af.float32, np.array([True]), af.float32),
    ],
)
def test_promotion(dtype, other, expected):
    assert (af.tensor([1], dtype) + other).dtype == expected


def test_python_numbers_keep_their_precision_and_range():
    assert (af.tensor(0.0, af.float64) + 0.1).item() == 0.1
    assert (af.tensor(0) + (2**62 + 1)).item() == 2**62 + 1
    assert (af.tensor(150, af.uint8) / 300).item() == 0.5


@pytest.mark.parametrize("name", "abs exp log sqrt sin cos tanh".split())
def test_unary_functions(name):
    assert_equal(getattr(ops, name)(np.abs(A)), getattr(np, name)(np.abs(A)))


@pytest.mark.parametrize("name", "sum mean max min".split())
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 1), ()], ids=repr)
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions(name, axis, keepdims):
    expected = getattr(np, name)(A, axis, keepdims=keepdims)
    assert_equal(getattr(af.tensor(A), name)(axis, keepdims=keepdims), expected)


def test_other_functions():
    cube = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    assert_equal(ops.relu(A), np.maximum(A, 0))
    assert_equal(ops.sigmoid(A), 1 / (1 + np.exp(-A)))
    assert_equal(ops.softmax(A, axis=0), np.exp(A) / np.exp(A).sum(0))
    assert_equal(ops.maximum(A, B) - ops.minimum(A, B), abs(A - B))
    assert_equal(ops.clip(A, -1, 2), A.clip(-1, 2))
    assert_equal(ops.where(A > 0, A, 0), np.where(A > 0, A, 0))
    assert_equal(ops.sum(A > 0), np.int64(4))
    assert_equal(ops.mean([1, 2]), np.float32(1.5))
    assert_equal(ops.transpose(cube, (1, -1, 0)), cube.transpose(1, 2, 0))
    assert_equal(af.tensor(cube).reshape(4, -1), cube.reshape(4, -1))
    assert_equal(ops.reshape(np.zeros((2, 0)), (0, 5)), np.zeros((0, 5)))
    assert_equal(ops.stack([A, A * 2], axis=-1), np.stack([A, A * 2], axis=-1))
    assert_equal(ops.concatenate([A, A], axis=1), np.concatenate([A, A], axis=1))


def test_an_error_names_the_op_the_shapes_and_the_line():
    with pytest.raises(ValueError, match=r"MatMul\(f32\[2,3\], f32\[2,3\]\)") as caught:
        af.tensor(A) @ A  # here
    assert cited_lines(caught.value)[0].endswith("# here")


def test_the_number_of_threads_can_be_set():
    before = af.get_num_threads()
    try:
        af.set_num_threads(3)
        assert af.get_num_threads() == 3
        with pytest.raises(ValueError, match="at least 1, not 0"):
            af.set_num_threads(0)
    finally:
        af.set_num_threads(before)
