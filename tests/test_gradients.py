"""Grad against central differences in float64: each op's rule, and then control flow."""

import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

STEP = 1e-6
DTYPES = {"float64": "f64", "float32": "f32", "int64": "i64", "int32": "i32", "int8": "i8"}
DTYPES["bool"] = "bool"


def spell_type(x, sizes=None):
    return f"{DTYPES[x.dtype.name]}[{','.join(map(str, x.shape if sizes is None else sizes))}]"


def weighted_sum(name, value):
    """Nodes that give %name, with a weight of its own for each element."""
    return f"""
      const %{name}.0 : i64[] = [0]  const %{name}.1 : i64[] = [1]
      const %{name}.all : i64[1] = [-1]
      %{name}.flat = Reshape(%{value}, %{name}.all)
      %{name}.n = Shape(%{name}.flat)
      %{name}.i = Range(%{name}.0, %{name}.n, %{name}.1)
      %{name}.r = Cast(%{name}.i) {{to: "f64"}}
      %{name}.w = Cos(%{name}.r)
      %{name} = MatMul(%{name}.flat, %{name}.w)"""


def listed(prefix, indexes):
    return ", ".join(f"%{prefix}{i}" for i in indexes)


class Model:
    """Graphs with an @f, its arguments, and the positions of those that have gradients."""

    def __init__(self, graphs, args, wrt=None):
        self.graphs, self.args = graphs, [np.asarray(x) for x in args]
        self.wrt = wrt or [i for i, x in enumerate(self.args) if x.dtype == np.float64]
        self.all = range(len(args))

    def losses(self):
        """@loss1 weighs the result of @f, and @loss2 the gradients of the square of @loss1."""
        sums = "".join(
            f"%s.g{k} = TupleGetItem(%s.all) {{index: {k + 1}}}"
            + weighted_sum(f"s.w{k}", f"s.g{k}")
            + f" %s.sum{k + 1} = Add(%s.sum{k}, %s.w{k})\n"
            for k in range(len(self.wrt))
        )
        return f"""
        graph @loss1({listed("l", self.all)}) {{
          %l.y = @f({listed("l", self.all)}) {weighted_sum("l.sum", "l.y")}
          %l.r = Return(%l.sum) }}
        graph @square({listed("q", self.all)}) {{
          %q.y = @loss1({listed("q", self.all)})  %q.z = Mul(%q.y, %q.y)  %q.r = Return(%q.z) }}
        graph @loss2({listed("s", self.all)}) {{
          %s.all = Grad(@square, {listed("s", self.all)}) {{wrt: {self.wrt}}}
          const %s.sum0 : f64[] = [0] {sums}
          %s.r = Return(%s.sum{len(self.wrt)}) }}"""

    def run(self, anfora, graphs, body, results, *options, sizes="fixed"):
        def declare(i, x):
            spelled = {"fixed": x.shape, "open": "?" * x.ndim, "named": [f"n{n}" for n in x.shape]}
            return f"%x{i} : {spell_type(x, spelled[sizes if i in self.wrt else 'fixed'])}"

        parameters = ", ".join(declare(i, x) for i, x in enumerate(self.args))
        main = f"graph @main({parameters}) {{\n{body}\n%r = Return({', '.join(results)}) }}"
        Path("model.ir").write_text(f"anfora-ir 1\n{main}\n{self.graphs}\n{graphs}")
        for i, x in enumerate(self.args):
            np.save(f"x{i}", x)
        inputs = [f"--input=x{i}=x{i}.npy" for i in self.all]
        anfora("run", "model.ir", *inputs, "--out=out", "--threads=1", *options)
        return [np.load(f"out/output_{i}.npy") for i in range(len(results))]

    def gradients(self, anfora, functions, *options, **settings):
        body, results = "", []
        for name in functions:
            body += f"%m.{name} = Grad(@{name}, {listed('x', self.all)}) {{wrt: {self.wrt}}}\n"
            for k in range(1, len(self.wrt) + 1):
                body += f"%m.{name}.{k} = TupleGetItem(%m.{name}) {{index: {k}}}\n"
                results.append(f"%m.{name}.{k}")
        graphs = "" if functions == ["f"] else self.losses()
        return self.run(anfora, graphs, body, results, *options, **settings)

    def differences(self, anfora, functions):
        """A Foreach moves each element up and down in turn."""
        graphs, body, results, shapes = self.losses(), "", [], []
        for name, i in ((name, i) for name in functions for i in self.wrt):
            x, p = self.args[i], f"d.{name}.{i}."
            moves = np.concatenate([np.eye(x.size), -np.eye(x.size)]) * STEP
            np.save(p + "npy", moves.reshape(2 * x.size, *x.shape))
            moved = ", ".join(f"%{p}moved" if k == i else f"%{p}{k}" for k in self.all)
            graphs += f"""graph @{p}body(%{p}move, {listed(p, self.all)}) {{
              %{p}moved = Add(%{p}{i}, %{p}move)  %{p}y = @{name}({moved})  %{p}r = Return(%{p}y) }}
            """
            body += f"""const %{p}moves : {spell_type(x, (2 * x.size, *x.shape))} = file "{p}npy"
              %{p}ys = Foreach(@{p}body, %{p}moves, {listed("x", self.all)})
                {{states: 0, sequences: 1}}\n"""
            results.append(f"%{p}ys")
            shapes.append(x.shape)
        found = self.run(anfora, graphs, body, results, "-O0")
        return [
            np.subtract(*ys.reshape(2, *shape)) / (2 * STEP)
            for ys, shape in zip(found, shapes, strict=True)
        ]

    def check(self, anfora):
        functions = ["loss1", "loss2"]
        taped = self.gradients(anfora, functions, "-O0")
        for gradient, difference in zip(taped, self.differences(anfora, functions), strict=True):
            assert_close(gradient, difference, 2e-6)
        for sizes in ["fixed", "open", "named"]:
            compiled = self.gradients(anfora, functions, sizes=sizes)
            for gradient, expected in zip(compiled, taped, strict=True):
                assert_close(gradient, expected, 1e-11)


def assert_close(found, expected, tolerance):
    assert found.shape == expected.shape and np.isfinite(expected).all()
    scale = max(1, np.abs(expected).max(initial=0))
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * scale)


random = np.random.default_rng(0)


def within(low, high, *shape):
    return random.uniform(low, high, shape)


def case(op, *args, given=(), **attributes):
    """A tuple is a random argument of that shape, and a list holds integers. Those are constants,
    unless their positions are `given`, which leaves them open until the run."""
    args = [within(-1, 1, *x) if isinstance(x, tuple) else x for x in args]
    args = [
        x if x is None else np.asarray(x, np.int64 if x.__class__ is list else None) for x in args
    ]
    passed = [i for i, x in enumerate(args) if i in given or (x is not None and x.dtype == float)]
    constants = "".join(
        f"const %a{i} : {spell_type(x)} = {str(x.ravel().tolist()).lower()}\n"
        for i, x in enumerate(args)
        if x is not None and i not in passed
    )
    inputs = ", ".join("none" if x is None else f"%a{i}" for i, x in enumerate(args))
    spelled = ", ".join(f"{k}: {v!r}".replace("'", '"') for k, v in attributes.items())
    graph = f"""graph @f({listed("a", passed)}) {{ {constants}
      %y = {op}({inputs}) {{{spelled}}}  %f.r = Return(%y) }}"""
    return pytest.param(Model(graph, [args[i] for i in passed]), id=op)


UNARY = "Abs Acos Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor Gelu Identity LeakyRelu Neg"
UNARY += " Relu Round Sigmoid Sign Sin Sinh Softplus Swish Tan Tanh"
IMAGE = (2, 2, 4, 3)
ZEROS = np.array([[0, 0.5, 2], [0, 0, 3], [1.5, 2, -1]])
PAIRS = [[0, 1], [1, -1], [0, 1]]
CASES = [
    *(case(op, within(-0.9, 0.9, 2, 3)) for op in UNARY.split()),
    *(case(op, within(1.2, 3, 4)) for op in ["Acosh", "Log", "Reciprocal", "Sqrt"]),
    *(case(op, (2, 1, 3), (2, 1)) for op in ["Add", "Sub", "Mul", "Max", "Min", "PRelu"]),
    case("Add", (2, 3), ()),
    case("Mul", (0, 3), (1, 3)),
    case("Div", (3,), within(1, 2, 2, 1)),
    case("Pow", within(0.5, 2, 2, 1), (3,)),
    case("Pow", (2, 1), [0, 1, 3]),
    case("Mod", within(-5, 5, 2, 3), within(1, 2, 3)),
    case("Mod", within(-5, 5, 2, 3), within(1, 2, 3), fmod=1),
    case("Clip", (3, 4), (4,), (3, 1)),
    case("Where", np.array([[True], [False]]), (3,), (2, 1)),
    case("Cast", (3,), to="f64"),
    case("Elu", (5,), alpha=0.3),
    case("Swish", (5,), alpha=1.7),
    case("Gelu", (5,), approximate="tanh"),
    case("HardSigmoid", within(-4, 4, 9), alpha=0.4),
    case("HardSwish", within(-6, 6, 9)),
    *(
        case("MatMul", a, b)
        for a in [(3,), (2, 3), (2, 1, 2, 3)]
        for b in [(3,), (3, 2), (2, 3, 2)]
    ),
    case("Gemm", (2, 3), (3, 4), (4,)),
    case("Gemm", (3, 2), (3, 4), (2, 1), transA=1, alpha=0.5, beta=2),
    case("Gemm", (2, 3), (4, 3), transB=1),
    case("Gemm", (3, 2), (4, 3), (), transA=1, transB=1),
    *(
        made
        for op in ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"]
        for made in [case(op, (2, 3)), case(op, (2, 3, 2), [-1, 0], keepdims=0)]
    ),
    case("ReduceMean", (2, 3), [1], keepdims=0, given=[1]),
    case("ReduceMean", (2, 3), noop_with_empty_axes=1),
    case("ReduceProd", ZEROS, [1]),
    case("SumToShape", (2, 3, 2), [3, 1]),
    case("CumSum", (2, 3), np.int64(1), exclusive=1),
    case("CumSum", (3, 2), np.int64(0), reverse=1, given=[1]),
    case("Softmax", (2, 3)),
    case("LogSoftmax", (3, 2), axis=0),
    case("BatchNormalization", (2, 3, 2), (3,), (3,), (3,), within(1, 2, 3)),
    case("BatchNormalization", (2, 2), (2,), (2,), (2,), within(1, 2, 2)),
    case("InstanceNormalization", (2, 2, 3), (2,), (2,)),
    case("LayerNormalization", (2, 2, 3), (2, 3), (3,), axis=1),
    case("LayerNormalization", (2, 3), (3,)),
    case("DequantizeLinear", np.int8([[1, 2, 3], [4, 5, -6]]), (3,), np.int8([1, 0, 2])),
    case("DequantizeLinear", np.int8([1, 2, 3]), ()),
    case("Reshape", (2, 3), [-1, 2]),
    case("Reshape", (2, 3), [0, 1, 3], given=[1]),
    case("Flatten", (2, 1, 3), axis=2),
    case("Squeeze", (2, 1, 3), [-2]),
    case("Unsqueeze", (2, 3), [0, -1], given=[1]),
    case("Transpose", (2, 3, 2), perm=[1, 2, 0]),
    case("Concat", (2, 1), (2, 0), (2, 3), axis=-1),
    case("Expand", (2, 1), [2, 1, 3]),
    case("ConstantOfShape", [2, 2], (1,)),
    case("Range", np.float64(0.1), np.float64(2), np.float64(0.7)),
    case("Slice", (3, 4), [1, -3], [9, -1]),
    case("Slice", (3, 4), [-9], [2], [-1], given=[1, 2, 3]),
    case("Slice", (3, 4), [3], [1], [1]),
    case("Slice", (3, 5), [-1, 0], [-9, 5], [0, 1], [-2, 3], given=[4]),
    case("Pad", (2, 3), [1, -1, 0, 2], ()),
    case("Pad", (2, 3), [3, -4], None, [1], given=[1]),
    *(case("Pad", (2, 3), [0, 4, 1, -1], mode=mode) for mode in ["reflect", "edge", "wrap"]),
    case("Gather", (3, 2), PAIRS),
    case("Gather", (2, 3, 2), PAIRS, axis=1, given=[1]),
    case("Gather", (2, 3), np.int32(2), axis=-1),
    case("GatherElements", (2, 3), PAIRS),
    case("GatherND", (2, 2, 2), PAIRS),
    case("GatherND", (3, 2, 2), PAIRS, batch_dims=1),
    *(
        case(op, (2, 2), PAIRS, updates, reduction=reduction)
        for op, updates in [("ScatterElements", (3, 2)), ("ScatterND", (3,))]
        for reduction in ["none", "add", "mul", "max", "min"]
    ),
    case("ScatterElements", (3, 1), [[0, 0, 0]] * 3, ZEROS, axis=1, reduction="mul"),
    case("Conv", IMAGE, (3, 2, 3, 2), (3,), pads=[1, 0, 2, 1]),
    case("Conv", IMAGE, (4, 1, 2, 2), group=2, dilations=[2, 1]),
    case("Conv", IMAGE, (2, 2, 1, 2), strides=[2, 2], pads=[0, 1, 0, 0]),
    case("Conv", (1, 4, 5), (2, 2, 2), group=2, strides=[2], dilations=[2], pads=[1, 1]),
    case("Conv", (1, 1, 3), (1, 1, 1), pads=[2, 1]),
    case("Conv", (1, 1, 0), (1, 1, 2), (1,), pads=[2, 1]),
    case("Conv", (1, 2, 2, 3, 2), (2, 1, 2, 2, 1), group=2, strides=[1, 2, 1]),
    *(
        case(op, (1, 2, 4, 3), (2, 2, 3, 2), auto_pad=auto_pad, strides=[2, 1])
        for op in ["Conv", "ConvTranspose"]
        for auto_pad in ["SAME_UPPER", "SAME_LOWER", "VALID"]
    ),
    case("ConvTranspose", (2, 2, 3), (2, 2, 2), (4,), group=2, dilations=[2], pads=[1, 0]),
    case("ConvTranspose", (1, 1, 2, 2), (1, 2, 2, 3), strides=[2, 3], output_padding=[1, 2]),
    case("ConvTranspose", (1, 1, 2, 3), (1, 1, 3, 2), strides=[2, 2], output_shape=[4, 8]),
    case("ConvTranspose", (1, 1, 0), (1, 2, 2), (2,)),
    case("ConvTranspose", (1, 1, 2, 1, 2), (1, 1, 2, 2, 2), strides=[2, 1, 1]),
    *(
        made
        for op in ["MaxPool", "AveragePool"]
        for made in [
            case(op, IMAGE, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 0], ceil_mode=1),
            case(op, (1, 2, 5), kernel_shape=[2], dilations=[2], auto_pad="SAME_LOWER"),
            case(op, (1, 1, 3, 2, 2), kernel_shape=[2, 1, 2]),
        ]
    ),
    case("AveragePool", (1, 1, 4), kernel_shape=[3], pads=[2, 1], count_include_pad=1),
    case("MaxPoolGradient", (1, 2, 3), (1, 2, 2), kernel_shape=[2]),
    case("AveragePoolGradient", (1, 2, 3), (1, 2, 2), kernel_shape=[2]),
    case("GlobalAveragePool", (2, 2, 3)),
    *(case("Resize", (2, 4), None, None, [5, 3], mode=m) for m in ["nearest", "linear", "cubic"]),
    case("Resize", (2, 5), None, np.float32([0.5]), mode="linear", antialias=1, axes=[1]),
    case(
        "Resize",
        *[(2, 3), np.float32([0, 0.25, 1, 1.5]), None, [3, 4]],
        coordinate_transformation_mode="tf_crop_and_resize",
        mode="linear",
        extrapolation_value=2.0,
    ),
    case("ResizeGradient", (2,), (5,), None, None, [5], mode="linear"),
]


@pytest.mark.parametrize("model", CASES)
def test_rule(anfora, model):
    model.check(anfora)


def test_every_op_has_a_case_or_a_reason(anfora):
    no_floats = """And Or Not BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterOrEqual Less
        LessOrEqual IsNaN ArgMax ArgMin ArgTopK ArgMaxPool NonZero Shape QuantizeLinear Uniform
        Print Assert Fail"""
    made_by_passes = """FusedConv FusedConvTranspose FusedGemm SoftmaxAttention Elementwise ToLayout
        Copy IntegerAdd IntegerAveragePool IntegerConv IntegerConvTranspose IntegerGemm IntegerMul
        Lookup"""
    tested_below = "StopGradient If While Foreach Grad Return TupleGetItem"
    ops = {op["name"] for op in anfora.json("ops")["ops"]}
    excused = f"{no_floats} {made_by_passes} {tested_below}".split()
    assert ops - {made.id for made in CASES} == set(excused)


def unary(op, attributes=""):
    return f"graph @f(%a) {{ %y = {op}(%a) {attributes}  %f.r = Return(%y) }}"


def binary(op):
    return f"graph @f(%a, %b) {{ %y = {op}(%a, %b)  %f.r = Return(%y) }}"


CLIP = "graph @f(%a, %b, %c) { %y = Clip(%a, %b, %c)  %f.r = Return(%y) }"
STOPPED = "graph @f(%a) { %s = StopGradient(%a)  %y = Mul(%a, %s)  %f.r = Return(%y) }"
BRANCH = """
graph @f(%a) { const %zero : f64[] = [0]  %c = Greater(%a, %zero)
  %y = If(%c, @root, @constant, %a)  %f.r = Return(%y) }
graph @root(%b) { %s = Sqrt(%b)  %root.r = Return(%s) }
graph @constant(%d) { const %k : f64[] = [2]  %constant.r = Return(%k) }"""
OUTSIDE = """
graph @f(%a, %rows) { const %zero : f64[] = [0]  %c = Greater(%a, %zero)  %root = Sqrt(%a)
  %in_loop = Foreach(@times, %rows, %root) {states: 0, sequences: 1}  %sum = ReduceSum(%in_loop)
  %in_branch = If(%c, @first, @second, %root, %a)  %y = Add(%in_branch, %sum)  %f.r = Return(%y) }
graph @first(%p, %q) { %first.r = Return(%p) }
graph @second(%u, %v) { %second.r = Return(%v) }
graph @times(%row, %k) { %m = Mul(%row, %k)  %times.r = Return(%m) }"""
LOGS = """
graph @f(%rows, %a) { %y = Foreach(@body, %rows, %a) {states: 0, sequences: 1}  %f.r = Return(%y) }
graph @body(%row, %b) { %l = Log(%b)  %m = Mul(%l, %row)  %body.r = Return(%m) }"""


@pytest.mark.parametrize("level", ["-O0", "-O1"])
@pytest.mark.parametrize(
    ("graphs", "args", "expected"),
    [
        (unary("Relu"), [[0.0, -0.0, np.inf]], [[0, 0, 1]]),
        (unary("Abs"), [[0.0]], [[0]]),
        (unary("LeakyRelu", "{alpha: 0.5}"), [[0.0]], [[0.5]]),
        (unary("HardSwish"), [[-3.0, 3.0]], [[0, 1]]),
        (unary("ReduceMax"), [[2.0, 1.0, 2.0]], [[0.5, 0, 0.5]]),
        (unary("MaxPool", "{kernel_shape: [2]}"), [[[[1.0, 1.0]]]], [[[[1, 0]]]]),
        (binary("Max"), [[1.0, 2.0], [1.0, 1.0]], [[0.5, 1], [0.5, 0]]),
        (binary("Pow"), [[0.0, 0.0, 0.0], [0.0, 1.0, 2.0]], [[0, 1, 0], [0, 0, 0]]),
        (CLIP, [[0.0, 1.0], 0.0, 1.0], [[1, 1], 0, 0]),
        (STOPPED, [[3.0]], [[3]]),
        (BRANCH, [-1.0], [0]),
        (OUTSIDE, [-1.0, np.zeros(0)], [1, []]),
        (OUTSIDE, [4.0, [2.0]], [0.75, [2]]),
        (LOGS, [np.zeros((0, 2)), [0.0, -1.0]], [np.zeros((0, 2)), [0, 0]]),
    ],
    ids=range(14),
)
def test_ties_kinks_and_what_never_ran(anfora, level, graphs, args, expected):
    found = Model(graphs, args).gradients(anfora, ["f"], level, sizes="open")
    assert [x.tolist() for x in found] == [np.asarray(x).tolist() for x in expected]


RNN = """
graph @f(%h0, %xs, %w, %u) {
  %all = Foreach(@cell, %h0, %xs, %w, %u) {states: 1, sequences: 1}
  %last = TupleGetItem(%all) {index: 0}  %each = TupleGetItem(%all) {index: 1}
  %y = Mul(%each, %last)  %f.r = Return(%y) }
graph @cell(%h, %x, %cw, %cu) {
  %wt = Transpose(%cw)  %p = MatMul(%h, %wt)  %q = MatMul(%x, %cu)  %s = Add(%p, %q)
  %n = Tanh(%s) scope "Net/cell" at "net.py":7 "h = tanh(s)"
  %cell.r = Return(%n, %n) }"""

# The list grows, and each trip reads all of it.
GROWING = """
graph @f(%first, %w, %n) {
  %all = While(@test, @body, %n, %first, %w) {states: 2}
  %y = TupleGetItem(%all) {index: 1}  %f.r = Return(%y) }
graph @test(%t.n, %t.list, %t.w) {
  const %zero : i64[] = [0]  %more = Greater(%t.n, %zero)  %test.r = Return(%more) }
graph @body(%left, %list, %b.w) {
  const %one : i64[] = [1]  const %axis : i64[1] = [0]
  %less = Sub(%left, %one)  %waves = Sin(%list)  %mean = ReduceMean(%waves, %axis)
  %item = Mul(%mean, %b.w)  %longer = Concat(%list, %item) {axis: 0}
  %body.r = Return(%less, %longer) }"""

# The inner loop makes more trips each time, in a branch; the states trade places.
NESTED = """
graph @f(%a, %b, %counts) {
  %all = Foreach(@outer, %a, %b, %counts, %a) {states: 2, sequences: 1}
  %y = TupleGetItem(%all) {index: 0}  %f.r = Return(%y) }
graph @outer(%p, %q, %count, %k) {
  const %two : i64[] = [2]  %is_two = Equal(%count, %two)
  %next = If(%is_two, @product, @repeat, %count, %p, %k)
  %again = @repeat(%count, %next, %q)
  %outer.r = Return(%q, %again) }
graph @product(%p.n, %p.x, %p.k) { %p.y = Mul(%p.x, %p.k)  %p.r = Return(%p.y) }
graph @repeat(%r.n, %r.x, %r.k) {
  %r.all = While(@test, @body, %r.n, %r.x, %r.k) {states: 2}
  %r.y = TupleGetItem(%r.all) {index: 1}  %r.r = Return(%r.y) }
graph @test(%t.n, %t.x, %t.k) {
  const %zero : i64[] = [0]  %more = Greater(%t.n, %zero)  %test.r = Return(%more) }
graph @body(%left, %x, %b.k) {
  const %one : i64[] = [1]  %less = Sub(%left, %one)  %s = Add(%x, %b.k)  %n = Sin(%s)
  %said = Print(%left) {format: "{} "}
  %body.r = Return(%less, %n) }"""

# Nothing of a trip is needed, but for their count.
COUNTING = """
graph @f(%a) {
  const %start : f64[] = [0]
  %all = While(@test, @body, %start, %a) {states: 2}
  %y = TupleGetItem(%all) {index: 1}  %f.r = Return(%y) }
graph @test(%t.i, %t.x) { const %end : f64[] = [3]  %c = Less(%t.i, %end)  %t.r = Return(%c) }
graph @body(%i, %x) {
  const %one : f64[] = [1]  %j = Add(%i, %one)  %twice = Add(%x, %x)  %b.r = Return(%j, %twice) }"""

# A step of descent on each trip.
DESCENT = """
graph @f(%a, %rates) {
  %y = Foreach(@step, %a, %rates) {states: 1, sequences: 1}  %f.r = Return(%y) }
graph @step(%x, %rate) {
  %both = Grad(@energy, %x, %x) {wrt: [1]}  %g = TupleGetItem(%both) {index: 1}
  %move = Mul(%g, %rate)  %next = Sub(%x, %move)  %step.r = Return(%next) }
graph @energy(%p, %q) { %s = Sin(%q)  %e = Mul(%p, %s)  %energy.r = Return(%e) }"""


def rnn(n_trips=3, batch=2):
    shapes = [(batch, 3), (n_trips, 2, 4), (3, 3), (4, 3)]
    return Model(RNN, [within(-1, 1, *shape) for shape in shapes])


def nested():
    return Model(NESTED, [within(-1, 1, 2), within(-1, 1, 2), [0, 1, 2, 3]])


CONTROL = {
    "rnn": rnn(),
    "no trips": rnn(n_trips=0),
    "a state that broadcasts": Model(RNN.replace("%n, %n", "%n, %q"), rnn(batch=1).args),
    "a list that grows": Model(GROWING, [within(-1, 1, 1, 2), within(-1, 1, 2), 3]),
    "a list that does not": Model(GROWING, [within(-1, 1, 1, 2), within(-1, 1, 2), 0]),
    "nested": nested(),
    "counting": Model(COUNTING, [within(-1, 1, 2)]),
    "grad in a loop": Model(DESCENT, [within(-1, 1, 2), within(0, 1, 3)]),
    "branch": Model(BRANCH, [0.7]),
}


@pytest.mark.parametrize("name", CONTROL)
def test_control_flow(anfora, name):
    CONTROL[name].check(anfora)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("model", [rnn(), nested()], ids=["rnn", "nested"])
def test_asking_for_fewer_changes_no_bit(anfora, model, dtype):
    args = [x.astype(dtype) if i in model.wrt else x for i, x in enumerate(model.args)]
    together = Model(model.graphs, args, model.wrt).gradients(anfora, ["f"])
    for i, expected in zip(model.wrt, together, strict=True):
        (alone,) = Model(model.graphs, args, [i]).gradients(anfora, ["f"])
        assert alone.tobytes() == expected.tobytes()


def rerun(anfora, model, *options, **settings):
    inputs = [f"--input=x{i}=x{i}.npy" for i in model.all]
    return anfora("run", "model.ir", *inputs, *options, **settings)


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_effects_happen_once(anfora, level):
    model = nested()
    model.gradients(anfora, ["f"])
    printed = rerun(anfora, model, level).stdout
    assert re.match(r"(\d )*", printed)[0] == "1 1 2 1 3 2 1 3 2 1 "


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_an_op_without_a_rule_is_refused_only_where_a_gradient_passes(anfora, level):
    graphs = """graph @f(%a, %b) {
      %p = FusedGemm(%a, %a) at "net.py":3  %y = Mul(%p, %b)  %f.r = Return(%y) }"""
    args = [np.eye(2), np.eye(2)]
    assert Model(graphs, args, [1]).gradients(anfora, ["f"], level)[0].tolist() == [[1, 0], [0, 1]]
    with pytest.raises(AssertionError, match=r"%p = .*FusedGemm has no gradient.*\s+at net.py:3"):
        Model(graphs, args, [0]).gradients(anfora, ["f"], level)


@pytest.mark.parametrize(
    ("result", "wrt", "message"),
    [("a", 2, "@f has 2 parameters"), ("a", 1, "only floats"), ("b", 0, "must be a float")],
)
def test_a_wrong_grad_is_refused(anfora, result, wrt, message):
    Path("model.ir").write_text(f"""anfora-ir 1
      graph @main(%x : f32[], %n : i64[]) {{ %g = Grad(@f, %x, %n) {{wrt: [{wrt}]}} %r = Return() }}
      graph @f(%a, %b) {{ %f.r = Return(%{result}) }}""")
    assert message in anfora("run", "model.ir", status=2).stderr


def test_the_dump_of_a_loop(anfora, irview):
    """Open sizes leave nothing behind once they are known, and the loop runs forward only once."""
    model = rnn()
    body = """%own = @f(%x0, %x1, %x2, %x3)
      %both = Grad(@f, %x0, %x1, %x2, %x3) {wrt: [2]}  %g = TupleGetItem(%both) {index: 1}"""
    model.run(anfora, "", body, ["%own", "%g"], sizes="open")
    rerun(anfora, model, env={"SAVE_GRAPHS": "3"})
    (grad,) = Path("ir").rglob("02_grad*.ir")
    (last,) = Path("ir").rglob("19_execute*.ir")
    assert last.read_text().count("= Foreach(") == 2
    assert not re.search(r"= (SumToShape|Shape)\(|\bheap\b", last.read_text())
    assert re.search(r'scope "Gradients/Net/cell"\s+forward "net.py":7', grad.read_text())
    assert "# gradient of net.py:7" in irview("show", grad).stdout
    for snapshot in (grad, last):
        anfora("run", snapshot, "--out=replayed")
        assert_close(np.load("replayed/output_1.npy"), np.load("out/output_1.npy"), 1e-12)


def test_a_module_without_grad_has_no_such_stage(branch_dump):
    assert list(branch_dump.rglob("03_*")) and not list(branch_dump.rglob("02_*"))


@pytest.mark.parametrize(
    ("graphs", "shapes", "sizes"),
    [
        (RNN, [(2, 3), (3, 2, 4), (3, 3), (4, 3)], "named"),
        (binary("Mul"), [(2, 1, 3), (2, 1)], "open"),
        (binary("Conv"), [(2, 2, 4, 3), (3, 2, 2, 2)], "fixed"),
        (STOPPED, [(2,)], "fixed"),
    ],
    ids=["loop", "broadcast", "conv", "stopped"],
)
def test_export(anfora, graphs, shapes, sizes):
    args = [within(-1, 1, *shape).astype(np.float32) for shape in shapes]
    expected = Model(graphs, args, list(range(len(args)))).gradients(anfora, ["f"], sizes=sizes)
    anfora("opt", "model.ir", "-o", "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    found = session.run(None, {f"x{i}": x for i, x in enumerate(args)})
    for gradient, own in zip(found, expected, strict=True):
        assert_close(gradient, own, 1e-5)


def test_export_refuses_by_name(anfora):
    Model(unary("MaxPool", "{kernel_shape: [2]}"), [np.ones((1, 1, 2))]).gradients(anfora, ["f"])
    refusal = anfora("opt", "model.ir", "-o", "model.onnx", status=2).stderr
    assert "ONNX has no MaxPoolGradient" in refusal
