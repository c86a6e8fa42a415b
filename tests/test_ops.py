"""What the conformance data leaves out: odd attributes, old opsets, symbolic sizes, bad values."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

LAST = 2**63 - 1


def ints(*values):
    return np.array(values, np.int64)


def reals(*values):
    return np.array(values, np.float32)


class Case:
    """One node. A tuple stands for a random input of that shape, and an array for a constant."""

    def __init__(self, op, opset, *args, outputs=1, **attributes):
        random = np.random.default_rng(0)
        named = {f"x{i}": arg for i, arg in enumerate(args)}
        self.id, self.opset = f"{op}-{opset}", opset
        self.feeds = {
            name: random.standard_normal(arg, np.float32)
            for name, arg in named.items()
            if isinstance(arg, tuple)
        }
        self.constants = [
            numpy_helper.from_array(np.asarray(arg), name)
            for name, arg in named.items()
            if isinstance(arg, np.ndarray | np.generic)
        ]
        inputs = ["" if arg is None else name for name, arg in named.items()]
        self.node = helper.make_node(op, inputs, [f"y{i}" for i in range(outputs)], **attributes)

    def model(self, symbolic=False):
        inputs = [
            helper.make_tensor_value_info(
                name,
                TensorProto.FLOAT,
                [f"{name}_{axis}" for axis in range(x.ndim)] if symbolic else x.shape,
            )
            for name, x in self.feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.node.output]
        graph = helper.make_graph([self.node], "g", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def run(self, anfora, *options, symbolic=False, **settings):
        onnx.save(self.model(symbolic), "model.onnx")
        for name, x in self.feeds.items():
            np.save(name, x)
        inputs = [f"--input={name}={name}.npy" for name in self.feeds]
        return anfora("run", "model.onnx", *options, *inputs, "--out", ".", **settings)

    def check(self, anfora, expected):
        for level, symbolic in (("-O0", False), ("-O1", False), ("-O1", True)):
            self.run(anfora, level, symbolic=symbolic)
            for i, array in enumerate(expected):
                found = np.load(f"output_{i}.npy")
                np.testing.assert_allclose(found, array, 1e-4, 1e-5, strict=True)


def resize(scales=None, sizes=None, mapping="half_pixel", **attributes):
    attributes["coordinate_transformation_mode"] = mapping
    return Case("Resize", 19, (1, 2, 5, 10), None, scales, sizes, **attributes)


EXTREMES = reals(np.inf, -np.inf, np.nan, 1)

CASES = [
    Case("ConvTranspose", 11, (2, 4, 5), (4, 3, 3), (6,), group=2, strides=[3], pads=[2, 0]),
    Case("ConvTranspose", 11, (1, 2, 3, 4), (2, 1, 3, 2), strides=[2, 2], auto_pad="SAME_LOWER"),
    Case("ConvTranspose", 11, (1, 2, 3, 4), (2, 1, 3, 3), strides=[2, 2], output_shape=[6, 6]),
    Case("ConvTranspose", 11, (1, 3, 2, 3, 2), (3, 2, 2, 2, 3), group=3, dilations=[2, 1, 3]),
    Case("ConvTranspose", 11, (1, 1, 3), (1, 1, 2), strides=[4], output_padding=[3], pads=[1, 1]),
    Case("Slice", 9, (4, 5), starts=[-3], ends=[99], axes=[1]),
    Case("Slice", 13, (4, 5, 6), ints(-1, 1), ints(-LAST - 1, LAST), ints(2, 0), ints(-2, 2)),
    Case("Slice", 13, (4, 5), ints(3), ints(1)),
    Case("Slice", 13, (4, 5), ints(1), ints(4), ints(1), ints(2**40)),
    Case("Pad", 10, (2, 3), pads=[1, -1, 0, 2], value=7.0),
    Case("Pad", 13, (4, 5), ints(2, -1, -1, 3), mode="reflect"),
    Case("Pad", 13, (4, 5), ints(-2, 3, 3, -1), mode="edge"),
    Case("Pad", 19, (2, 3), ints(4, 7), None, ints(-1), mode="wrap"),
    Case("Pad", 13, (0, 3), ints(1, 0, 1, 1), np.float32(5)),
    Case("Split", 11, (2, 7), outputs=3, axis=-1, split=[3, 0, 4]),
    Case("Split", 13, (6, 2), outputs=3),
    Case("Split", 18, (2, 7), outputs=3, axis=1, num_outputs=3),
    Case("Expand", 13, (3, 1, 2), ints(2, 1, 4, 1)),
    Case("Tile", 13, (2, 3, 2), ints(2, 1, 3)),
    Case("Tile", 13, (2, 3), ints(0, 2)),
    Case("Gather", 13, (2, 3, 4), np.array([[-1, 0], [2, 2]], np.int32), axis=1),
    Case("GatherElements", 13, (3, 4), np.array([[-1, 0, 1]]), axis=0),
    Case("GatherND", 13, (2, 3, 4), np.array([[[-1], [0]], [[1], [2]]]), batch_dims=1),
    Case("ScatterND", 18, (3, 4), np.array([[1], [-2], [0]]), (3, 4), reduction="max"),
    Case("Scatter", 9, (3, 4), np.array([[2, 0]]), (1, 2), axis=1),
    Case("Compress", 11, (2, 3), np.array([False, True, True, False, True])),
    Case("OneHot", 11, ints(0, -1, 3, -4), ints(3), (2,), axis=0),
    Case("Trilu", 14, (2, 3, 4), np.int64(-1), upper=0),
    Case("EyeLike", 9, (3, 5), k=1, dtype=TensorProto.INT32),
    Case("ReverseSequence", 10, (2, 4, 3), ints(3, 1), batch_axis=0, time_axis=1),
    Case("DepthToSpace", 13, (2, 8, 2, 3), blocksize=2, mode="CRD"),
    Case("SpaceToDepth", 13, (2, 2, 6, 3), blocksize=3),
    Case("Range", 11, np.float32(0), np.float32(0.3), np.float32(0.1)),
    Case("Range", 11, np.int64(5), np.int64(-5), np.int64(-3)),
    Case("TopK", 9, (3, 5, 2), outputs=2, k=2, axis=1),
    Case("TopK", 11, reals(1, 3, 1, 3, 0), ints(3), outputs=2, largest=0),
    Case("CumSum", 14, (2, 3, 2), np.int32(-2), exclusive=1, reverse=1),
    Case("ReduceLogSumExp", 13, reals(1000, 1000, -np.inf), keepdims=0),
    Case("ReduceL2", 18, (2, 3, 4), ints(0, -1), keepdims=0),
    Case("Size", 13, (2, 3, 4)),
    Case("Softmax", 11, (2, 3, 4)),
    Case("LogSoftmax", 11, (2, 3, 4), axis=0),
    Case("Hardmax", 11, (2, 3, 4)),
    Case("LRN", 13, (2, 5, 3, 2), size=3, alpha=0.5),
    Case("GroupNormalization", 21, (2, 6, 3, 2), (6,), (6,), num_groups=3),
    Case("InstanceNormalization", 6, (2, 3, 5), (3,), (3,)),
    Case("LayerNormalization", 17, (2, 3, 4), (3, 4), outputs=3, axis=1),
    Case("LpPool", 18, (1, 2, 5, 5), kernel_shape=[2, 3], pads=[1, 0, 0, 1], p=3),
    Case("MaxPool", 19, (1, 2, 1, 5), kernel_shape=[2, 2], strides=[2, 2]),
    Case("MaxPool", 19, (1, 2, 1, 5), kernel_shape=[2, 2]),
    Case("MaxPool", 19, (1, 2, 1, 2), kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
    Case("AveragePool", 19, (1, 2, 2, 1), kernel_shape=[3, 3], strides=[3, 3], count_include_pad=1),
    Case("MaxPool", 19, (2, 3, 7), outputs=2, kernel_shape=[3], pads=[1, 2], dilations=[2]),
    Case("MaxPool", 19, (2, 2, 3, 4, 5), outputs=2, kernel_shape=[2, 2, 3], storage_order=1),
    Case("MaxPool", 19, np.zeros((2, 1, 3, 3), np.uint8), outputs=2, kernel_shape=[2, 2]),
    Case("Clip", 6, EXTREMES, min=0.0),
    Case("Clip", 13, EXTREMES, None, np.float32(0)),
    Case("Clip", 13, EXTREMES.astype(np.float16)),
    Case("Clip", 13, EXTREMES.astype(np.float64), np.float64(0)),
    Case("Clip", 13, ints(LAST, -5), np.int64(0)),
    Case("TopK", 11, np.arange(600.0).reshape(2, 100, 3) % 7, ints(37), outputs=2, axis=1),
    Case("Celu", 12, (9,), alpha=-2.0),
    Case("Upsample", 7, (1, 2, 3, 4), scales=[1.0, 1.0, 2.0, 1.5]),
    Case("Upsample", 9, (1, 2, 3, 4), reals(1, 1, 2, 2.5), mode="linear"),
    Case("Resize", 10, (1, 1, 5, 4), reals(1, 1, 0.6, 1.5)),
    Case("Resize", 11, (1, 1, 3, 4), reals(), reals(), ints(1, 1, 7, 3), nearest_mode="ceil"),
    resize(reals(1, 1, 1.7, 0.7), mode="linear"),
    resize(reals(1, 1, 0.5, 0.45), mapping="align_corners", mode="cubic"),
    resize(sizes=ints(1, 2, 15, 6), mapping="asymmetric", nearest_mode="floor"),
    resize(sizes=ints(1, 2, 1, 13), mapping="pytorch_half_pixel", mode="linear"),
    resize(sizes=ints(3, 4), axes=[2, 3], mode="linear", antialias=1),
    Case("QuantizeLinear", 13, reals(0.25, 0.35, 0.75, 99, -99), np.float32(0.1), np.int8(1)),
    Case("QuantizeLinear", 21, (2, 5), np.full((2, 2), reals(0.01, 0.1)), block_size=3),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_against_onnx_runtime(anfora, case):
    session = onnxruntime.InferenceSession(case.model().SerializeToString())
    case.check(anfora, session.run(None, case.feeds))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("abc,cbd,de->ea", [(2, 3, 4), (4, 3, 5), (5, 2)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...i,j->j...", [(3, 2, 3), (4,)]),
        ("bA, Z", [(2, 3), (4,)]),
        ("ij,ij->", [(2, 3), (2, 3)]),
        ("iji,k->j", [(2, 3, 2), (4,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
        (",i", [(), (3,)]),
    ],
)
def test_einsum(anfora, equation, shapes):
    case = Case("Einsum", 12, *shapes, equation=equation)
    case.check(anfora, [np.einsum(equation, *case.feeds.values())])


@pytest.mark.parametrize(
    ("case", "meaning"),
    [
        (Case("Sub", 6, (3, 3, 3), (3,), broadcast=1, axis=1), lambda a, b: a - b[:, None]),
        (Case("PRelu", 6, (3, 3, 3), (3,)), lambda x, a: np.where(x < 0, x * a[:, None], x)),
        (Case("OneHot", 9, ints(-1, 1), np.int64(2), (2,)), lambda v: v[[[0, 0], [0, 1]]]),
        (Case("Gemm", 13, (2, 3), (3, 2), reals(np.nan), beta=0.0), np.matmul),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_meanings_from_the_specification(anfora, case, meaning):
    case.check(anfora, [meaning(*case.feeds.values())])


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (Case("Gather", 13, (3,), ints(3)), "index 3 is out of range for axis 0, of size 3"),
        (Case("GatherElements", 13, (3,), ints(-4)), "index -4 is out of range"),
        (Case("GatherElements", 13, (1, 2), np.zeros((2, 2), int), axis=1), "indices are larger"),
        (Case("GatherND", 13, (3,), ints(0, 0)), "more axes than there are"),
        (Case("ScatterND", 13, (3, 2), ints(1, LAST), ()), f"index {LAST} is out of range"),
        (Case("ScatterND", 13, (3, 2), ints(1), (3,)), "the updates must be f32[2]"),
        (Case("Slice", 13, (3,), ints(0), ints(2), ints(0), ints(0)), "a step can't be 0"),
        (Case("Slice", 13, (3,), ints(0), ints(2, 2)), "input 3 must have a length of 1"),
        (Case("Pad", 13, (3,), ints(-2, -2)), "removes more of axis 0"),
        (Case("Pad", 13, (3,), ints(LAST, LAST)), "over the limit"),
        (Case("Pad", 13, (0,), ints(1, 1), mode="edge"), "no elements to pad with"),
        (Case("Expand", 13, (3,), ints(-1)), "can't be negative"),
        (Case("Tile", 13, (3,), ints(-1)), "can't be negative"),
        (Case("Range", 11, np.int64(-LAST), np.int64(LAST), np.int64(1)), "over the limit"),
        (Case("Range", 11, *reals(0, np.nan, 1)), "not a number"),
        (Case("Split", 13, (5,), ints(2, 2), outputs=2), "don't add up"),
        (Case("Split", 13, (5,), outputs=2), "does not split evenly"),
        (Case("TopK", 11, (3,), ints(4), outputs=2), "k must be from 0"),
        (Case("MaxPool", 19, (1, 1, 1), kernel_shape=[3]), "spans 3 does not fit"),
        (Case("Conv", 19, (1, 1, 1), (1, 1, 2), strides=[2]), "spans 2 does not fit"),
        (Case("ArgMax", 13, (0, 2)), "axis 0 is empty"),
        (Case("Mod", 13, ints(1), ints(0)), "division by zero"),
        (resize(reals(1, 1, 1, 1e30)), "over the limit"),
        (resize(), "either the scales or the sizes"),
        (Case("Einsum", 12, (2, 3), (3, 2), equation="ij,ij"), "differ in size"),
        (Case("Einsum", 12, (2, 3), equation="ijk"), "does not fit the rank of input 1"),
        (Case("Einsum", 12, (2, 3), equation="ij->ik"), "distinct letters from the inputs"),
        (Case("ConvTranspose", 11, (1, 2, 3), (3, 1, 1)), "the weights expect 3"),
        (Case("Cast", 13, (3,), to=TensorProto.UINT64), "uint64 is not supported"),
        (Case("FusedConv", 13, (1, 1, 3), (1, 1, 1)), "unsupported op"),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_bad_nodes(anfora, case, cause):
    for level in ("-O0", "-O1"):
        assert cause in case.run(anfora, level, status=2).stderr


def test_the_index_of_a_maximum_is_that_of_its_first_nan(anfora):
    case = Case("MaxPool", 19, reals(1, np.nan, np.nan, 2)[None, None], outputs=2, kernel_shape=[3])
    case.check(anfora, [reals(np.nan, np.nan)[None, None], ints(1, 1)[None, None]])


@pytest.mark.parametrize("number", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_16_bit_floats_round_as_numpy_does(anfora, number):
    dtype = helper.tensor_dtype_to_np_dtype(number)
    with np.errstate(all="ignore"):
        every = np.arange(2**16).astype(np.uint16).view(dtype).astype(np.float32)
        ties = every[:-1] / 2 + every[1:] / 2
        x = np.concatenate([every, ties, np.nextafter(ties, 0), reals(65520, 3.4e38, 1e-45)])
        expected = x.astype(dtype).astype(np.float32)
    Case("Cast", 13, x, to=number).run(anfora, env={"SAVE_GRAPHS": "1"})
    np.testing.assert_array_equal(np.load("output_0.npy").astype(np.float32), expected)

    # The last snapshot holds the folded result in a data file.
    anfora("run", max(Path("ir").glob("*.ir")), "--out", "again")
    np.testing.assert_array_equal(np.load("again/output_0.npy").astype(np.float32), expected)
