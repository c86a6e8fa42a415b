"""What `anfora opt -o x.onnx` writes passes ONNX's checker, and ONNX Runtime runs it the same."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_checks import CONFORMANCE, assert_same, floats, input_options, parse, run, run_peer
from test_onnx_control import EVERYTHING, FUNCTIONS, GROWING, NESTED, SCAN, recurrent

PORTABLE_PASSES = "inline,simplify,fold_constants,cse,dce,fold_batchnorm,fuse_patterns"


def export(anfora, source, *options):
    anfora("opt", source, *options, "-o", "out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)
    return onnx.load("out.onnx")


def check_export(anfora, source, inputs, *options):
    model = export(anfora, source, *options)
    expected = run(anfora, source, inputs, "-O0")
    assert_same(run_peer("out.onnx", inputs), expected)
    assert_same(run(anfora, "out.onnx", inputs), expected)
    return model


INPUTS = {
    "a": abs(floats(2, 3)) / 4 + np.float32(0.1),
    "b": floats(3),
    "m": floats(3, 3),
    "image": floats(1, 2, 4, 4),
    "w": floats(2, 2, 3, 3),
    "c": abs(floats(2)),
    "p": np.array([True, False, True]),
    "q": np.array([[True], [False]]),
    "n": np.array([[1, 0, 1], [0, 1, 0]]),
    "short": np.array([[300, -200, 7], [2, 1, -3]], np.int16),
    "bytes": np.array([200, 3, 90], np.uint8),
}

TEMPLATE = """anfora-ir 1
graph @main(%%a : f32[2,3], %%b : f32[3], %%m : f32[3,3], %%image : f32[1,2,4,4],
            %%w : f32[2,2,3,3], %%c : f32[2], %%p : bool[3], %%q : bool[2,1], %%n : i64[2,3],
            %%short : i16[2,3], %%bytes : u8[3]) {
  const %%half : f32[] = 0.5
  const %%third : f32[1] = 0.3
  const %%yes : bool[1] = true
  const %%zero : i64[1] = 0
  const %%one : i64[1] = 1
  const %%two : i64[] = 2
  const %%end : i32[1] = 1
  const %%sizes : i64[2] = [2, 3]
  const %%four : i64[4] = [1, 2, 3, 2]
  const %%row : i64[1,1] = 1
  const %%slopes : f32[2,1,1] = [0.1, -2]
  %s
  %%result = Return(%%y)
}
graph @sum(%%s1, %%s2) { %%s3 = Add(%%s1, %%s2) %%s4 = Return(%%s3) }
graph @both(%%b1, %%b2) { %%b3 = Sub(%%b1, %%b2) %%b4 = Return(%%b3, %%b1) }
graph @first(%%f1, %%f2) { %%f3 = Return(%%f1) }
graph @never(%%n1, %%n2) {
  %%n3 = Fail() {dims: [-1, 3], dtype: "f32", message: "no"} %%n4 = Return(%%n3)
}
graph @small(%%t1, %%t2) {
  const %%t3 : f32[1] = 9
  %%t4 = ReduceSum(%%t1) {keepdims: 0} %%t5 = Less(%%t4, %%t3) %%t6 = Return(%%t5)
}
"""

# What computes %y. An op in the table that no sample uses fails the test below them.
SAMPLES = [
    *(
        f"%y = {op}(%a)"
        for op in """Abs Acos Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid
        HardSwish IsNaN LeakyRelu Log Neg Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Sqrt
        Swish Tan Tanh LogSoftmax Softmax ArgMax ArgMin ReduceMax ReduceMean ReduceMin ReduceProd
        ReduceSum Flatten Identity Shape Squeeze Transpose NonZero""".split()
    ),
    *(
        f"%y = {op}(%a, %b)"
        for op in """Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Pow Sub
        MatMul LayerNormalization""".split()
    ),
    *(
        f"%y = {op}(%short)"
        for op in "Neg Relu ArgMax ReduceMax ReduceSum ReduceProd NonZero".split()
    ),
    *(f"%y = {op}(%short, %short)" for op in "Max BitwiseAnd BitwiseOr BitwiseXor".split()),
    "%y = Neg(%bytes)",
    "%y = MatMul(%bytes, %bytes)",
    "%y = Pow(%b, %bytes)",
    "%x = Exp(%a) %y = Acosh(%x)",
    "%y = Elu(%m) {alpha: 2}",
    "%y = Swish(%m) {alpha: 1.702}",
    "%y = Mod(%m, %b) {fmod: 1}",
    "%y = And(%p, %q)",
    "%y = Or(%p, %q)",
    "%y = Not(%p)",
    "%y = Where(%q, %a, %b)",
    "%y = Where(%q, %p, %q)",
    '%y = Cast(%m) {to: "i32"}',
    '%x = Cast(%a) {to: "bf16"} %z = Add(%x, %x) %y = Cast(%z) {to: "f32"}',
    "%x = Neg(%half) %y = Clip(%m, %x, %half)",
    "%y = Clip(%m, %b, %third)",
    "%y = PRelu(%m, %b)",
    "%y = PRelu(%b, %m)",
    "%y = Gemm(%a, %m, %b) {alpha: 2, transB: 1}",
    '%y = FusedGemm(%a, %m, %b, %a) {activation: "Relu", beta: 0.5}',
    '%y = FusedGemm(%a, %m, none, none, %third, %half) {activation: "Clip"}',
    '%y = FusedGemm(%w, %m, %b) {activation: "Gelu", activation_approximate: "tanh", transB: 1}',
    "%y = SoftmaxAttention(%a, %m, %m, %b) {scale: 0.5, zero_nan: 1}",
    "%y = SoftmaxAttention(%a, %m, %m, %b, %q, %third) {fill: -2}",
    "%y = SoftmaxAttention(%a, %m, %m, none, %p) {invert: 1}",
    "%y = Conv(%image, %w, %c) {pads: [1, 0, 1, 0]}",
    "%y = ConvTranspose(%image, %w) {strides: [2, 2]}",
    '%y = FusedConv(%image, %w, %c, %image, %slopes) {activation: "PRelu", pads: [1, 1, 1, 1]}',
    '%y = FusedConvTranspose(%image, %w, %c) {activation: "LeakyRelu", activation_alpha: 0.3}',
    '%x = ToLayout(%image) {layout: "nhwc"} %z = Relu(%x) %y = ToLayout(%z) {layout: "plain"}',
    "%y = AveragePool(%image) {kernel_shape: [2, 2]}",
    "%y = MaxPool(%image) {kernel_shape: [1, 1], strides: [2, 2], ceil_mode: 1}",
    "%y = ArgMaxPool(%image) {kernel_shape: [2, 3], storage_order: 1}",
    "%y = GlobalAveragePool(%image)",
    '%y = Resize(%image, none, none, %four) {mode: "linear"}',
    "%y = BatchNormalization(%image, %c, %c, %c, %c)",
    "%y = InstanceNormalization(%image, %c, %c)",
    "%y = QuantizeLinear(%m, %half)",
    "%y = DequantizeLinear(%bytes, %half)",
    *(
        f"%x = QuantizeLinear(%w, %half) %y = {node}"
        for node in [
            'IntegerConv(%x, %x, %half, none, %c) {x_scale: 0.5, activation: "Relu"}',
            "IntegerConvTranspose(%x, %x, %c) {x_scale: 0.5, x_zero_point: 1}",
            "IntegerGemm(%x, %x, %half, none, none, %x) {x_scale: 0.5, other_scale: 2}",
            'IntegerAdd(%x, %bytes) {x_scale: 1, other_scale: 2, to: "i8", y_scale: 4}',
            'IntegerMul(%x, %bytes) {x_scale: 1, other_scale: 2, to: "u8", y_scale: 4}',
            'IntegerAveragePool(%x) {kernel_shape: [2, 2], x_scale: 1, to: "u8", y_scale: 0.25}',
        ]
    ),
    f"const %table : u8[256] = {list(range(255, -1, -1))} "
    '%x = Cast(%bytes) {to: "i8"} %y = Lookup(%x, %table)',
    "%y = ArgTopK(%m, %two) {largest: 0}",
    "%y = CumSum(%m, %one) {reverse: 1}",
    "%y = Concat(%a, %m) {axis: 0}",
    "%y = Reshape(%n, %sizes)",
    "%y = Unsqueeze(%a, %one)",
    "%y = Pad(%a, %four, %third)",
    "%y = Slice(%m, %zero, %end)",
    "%y = ConstantOfShape(%sizes)",
    "%y = ConstantOfShape(%sizes, %third)",
    "%y = Expand(%b, %sizes)",
    "%y = Range(%zero, %two, %one)",
    "%y = Gather(%m, %n)",
    "%y = GatherElements(%m, %n)",
    "%y = GatherND(%m, %row)",
    "%y = ScatterElements(%m, %n, %a)",
    "%x = Unsqueeze(%b, %zero) %y = ScatterND(%m, %row, %x)",
    "%y = StopGradient(%a)",
    '%y = Copy(%a) {to: "cpu"}',
    "%x = Shape(%b) %y = SumToShape(%a, %x)",
    "%x = Grad(@sum, %a, %b) {wrt: [1]} %y = TupleGetItem(%x) {index: 1}",
    "%y = @sum(%a, %b)",
    "%y = Elementwise(@sum, %a, %b)",
    "%y = If(%yes, @first, @sum, %a, %b)",
    "%y = If(%yes, @first, @never, %a, %b)",
    "%x = @both(%a, %b) %y = TupleGetItem(%x) {index: 1}",
    "%y = While(@small, @sum, %a, %half) {states: 1}",
    "%x = Foreach(@both, %b, %m) {states: 1, sequences: 1} %y = TupleGetItem(%x) {index: 1}",
    "%e = Slice(%m, %zero, %zero) %x = Foreach(@both, %b, %e) {states: 1, sequences: 1} "
    "%y = TupleGetItem(%x) {index: 1}",
]


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_op(anfora, sample):
    Path("a.ir").write_text(TEMPLATE % sample)
    check_export(anfora, "a.ir", INPUTS)


WITHOUT_AN_EQUAL = {
    "AveragePoolGradient": "(%image, %image) {kernel_shape: [1, 1]}",
    "MaxPoolGradient": "(%image, %image) {kernel_shape: [1, 1]}",
    "ResizeGradient": "(%image, %image, none, none, %same)",
    "Uniform": "(%sizes, %sizes)",
}
EFFECTS = ['%x = Print(%a) {format: "{}"}', '%x = Assert(%yes) {format: "no"}']


@pytest.mark.parametrize("op", WITHOUT_AN_EQUAL)
def test_an_op_that_onnx_lacks_is_refused_by_name(anfora, op):
    sample = f"%same = Shape(%image) %y = {op}{WITHOUT_AN_EQUAL[op]}"
    Path("a.ir").write_text(TEMPLATE % sample)
    assert f"ONNX has no {op}" in anfora("opt", "a.ir", "-o", "out.onnx", status=2).stderr
    assert not Path("out.onnx").exists()


@pytest.mark.parametrize("effect", EFFECTS)
def test_an_effect_is_left_out_with_a_warning(anfora, effect):
    Path("a.ir").write_text(TEMPLATE % f"{effect} %y = Neg(%a)")
    assert "left out" in anfora("opt", "a.ir", "-o", "out.onnx").stderr
    assert_same(run_peer("out.onnx", INPUTS), [-INPUTS["a"]])


def test_each_row_of_the_table_has_a_sample(anfora):
    text = TEMPLATE % " ".join(SAMPLES + EFFECTS + [f"{op}(" for op in WITHOUT_AN_EQUAL])
    assert [op["name"] for op in anfora.json("ops")["ops"] if f" {op['name']}(" not in text] == []


@pytest.mark.parametrize("sizes", ["2,0", "2,N"])
def test_layer_normalization_over_an_axis_that_may_be_empty(anfora, sizes):
    Path("a.ir").write_text(
        f"anfora-ir 1\ngraph @main(%x : f32[{sizes}]) {{ const %k : f32[] = 2\n"
        "%y = LayerNormalization(%x, %k, %k) {epsilon: 0.5} %r = Return(%y) }"
    )
    for length in (0, 3) if "N" in sizes else (0,):
        check_export(anfora, "a.ir", {"x": floats(2, length)})


def test_layer_normalization_stays_whole_where_its_scale_has_the_size(anfora):
    model = parse("g (float[2,N] x, float[3] k) => (float[2,N] y) { y = LayerNormalization(x, k) }")
    onnx.save(model, "a.onnx")
    assert [node.op_type for node in export(anfora, "a.onnx").graph.node] == ["LayerNormalization"]


def test_a_branch_that_can_only_fail_still_does(anfora):
    Path("a.ir").write_text(TEMPLATE % "%y = If(%yes, @never, @first, %a, %b)")
    export(anfora, "a.ir")
    with pytest.raises(Exception, match="out of data bounds"):
        run_peer("out.onnx", INPUTS)


CONVOLUTIONS = """
g (float[N,2,4,4] x, float[2,2,3,3] k) => (float[N,2,4,4] y) <float[2,2,1,1] w = {1, -2, 3, 0.5}> {
  a = Conv(x, w)  b = Add(a, x)  c = Relu(b)  d = Conv<pads = [1, 1, 1, 1]>(c, k)
  e = Tanh(d)  f = Mul(e, c)  y = Sub(f, x)
}"""


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (parse(CONVOLUTIONS), {"x": floats(2, 2, 4, 4), "k": floats(2, 2, 3, 3)}),
        (parse(NESTED), {"x": floats(2, 3), "trips": np.int64(5), "limit": np.float32(9)}),
        (parse(GROWING % "most, start"), {"x": floats(1), "most": np.int64(9), "start": np.True_}),
        (
            parse(SCAN % (1, 0, 0, 1)),
            {"start": floats(2), "a": floats(2, 4), "b": floats(4, 2), "k": np.float32(0.5)},
        ),
        (parse(FUNCTIONS), {"x": floats(2, 3), "top": np.float32(0.1)}),
        recurrent("LSTM", EVERYTHING, direction="bidirectional"),
    ],
    ids=["convolutions", "nested", "growing", "scan", "functions", "lstm"],
)
def test_every_stage(anfora, model, inputs):
    onnx.save(model, "model.onnx")
    expected = run_peer("model.onnx", inputs)
    anfora("run", "model.onnx", *input_options(inputs), env={"SAVE_GRAPHS": "2"})
    snapshots = sorted(Path("ir").glob("*.ir"))
    assert len(snapshots) > 10
    for snapshot in snapshots:
        graph = export(anfora, snapshot).graph
        assert [value.name for value in graph.output] == [v.name for v in model.graph.output]
        assert_same(run_peer("out.onnx", inputs), expected)


def test_symbolic_dimensions_stay(anfora):
    onnx.save(parse(CONVOLUTIONS), "a.onnx")
    inputs = {"x": floats(5, 2, 4, 4), "k": floats(2, 2, 3, 3)}
    graph = check_export(anfora, "a.onnx", inputs, "--passes", PORTABLE_PASSES).graph
    for value in (graph.input[0], graph.output[0]):
        assert value.type.tensor_type.shape.dim[0].dim_param == "N"


def test_outputs_may_be_inputs_constants_or_repeated(anfora):
    model = parse("""
    g (float[2] x) => (float[2] x, float[2] w, float[2] y, float[2] z, float[2] v)
        <float[2] w = {1, 2}> {
      y = Neg(x)  z = Identity(y)  v = Identity(x)
    }""")
    onnx.save(model, "a.onnx")
    graph = check_export(anfora, "a.onnx", {"x": floats(2)}, "--passes", PORTABLE_PASSES).graph
    assert [value.name for value in graph.output] == [*"xwyzv"]


def test_a_model_over_2_gb_is_refused_and_the_old_file_stays(anfora):
    model = parse("g (float[1] x) => (float[N] y) { y = Concat<axis = 0>(a, b, x) }")
    with open("zeros.bin", "wb") as file:
        file.truncate(2**30)
    for name in "ab":
        tensor = model.graph.initializer.add(name=name, data_type=TensorProto.FLOAT, dims=[2**28])
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="zeros.bin")
    onnx.save(model, "big.onnx")
    Path("out.onnx").write_text("old")
    assert "at most 2 GB" in anfora("opt", "big.onnx", "-o", "out.onnx", status=2).stderr
    assert Path("out.onnx").read_text() == "old"


@pytest.mark.parametrize("depth", [30, 31])
def test_nesting_stays_within_what_protobuf_reads(anfora, depth):
    lines = ["anfora-ir 1"]
    for i in range(depth + 1):
        body = f"If(%c{i}, @g{i + 1}, @g{depth}, %c{i})" if i < depth else f"Not(%c{i})"
        lines.append(f"graph @g{i}(%c{i} : bool[]) {{ %y{i} = {body} %r{i} = Return(%y{i}) }}")
    Path("a.ir").write_text("\n".join(lines))
    if depth == 30:
        check_export(anfora, "a.ir", {"c0": np.True_})
    else:
        assert "nest too deep" in anfora("opt", "a.ir", "-o", "out.onnx", status=2).stderr


def peer_agrees(path, inputs, expected):
    try:
        assert_same(run_peer(path, inputs), expected, rtol=1e-3)
    except Exception as error:  # Its errors have no base class of their own.
        return str(error)
    return True


def round_trip(anfora, case):
    """None if we don't run the case, True if ONNX Runtime runs ours right, and else the reason."""
    source, data = case / "model.onnx", case / "test_data_set_0"
    if anfora("opt", source, "-o", "out.onnx", status=None).returncode != 0:
        anfora("run", source, status=2)
        return None
    graph = export(anfora, source, "--passes", PORTABLE_PASSES).graph
    if any(
        helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type).kind not in "biuf"
        for value in [*graph.input, *graph.output]
    ):
        return None  # NumPy has no bfloat16 to feed ONNX Runtime with.
    inputs = {
        value.name: numpy_helper.to_array(onnx.load_tensor(data / f"input_{i}.pb"))
        for i, value in enumerate(graph.input)
    }
    expected = run(anfora, source, inputs, "-O0")
    assert_same(run(anfora, "out.onnx", inputs), expected, rtol=1e-3)
    verdict = peer_agrees("out.onnx", inputs, expected)
    # It may lack a kernel or have a fault, but then also for the model as ONNX wrote it.
    assert verdict is True or peer_agrees(source, inputs, expected) is not True, (case, verdict)
    return verdict


@pytest.mark.parametrize(
    ("stride", "least"), [(8, 99), pytest.param(1, 825, marks=pytest.mark.peers)]
)
def test_conformance_cases(anfora, stride, least):
    suites = ["node", "pytorch-converted", "pytorch-operator"]
    cases = [case for suite in suites for case in sorted((CONFORMANCE / suite).iterdir())]
    verdicts = {case.name: round_trip(anfora, case) for case in cases[::stride]}
    excused = {name: text for name, text in verdicts.items() if isinstance(text, str)}
    n_same = sum(verdict is True for verdict in verdicts.values())
    print(f"{n_same} run the same; ONNX Runtime fails on the originals of {sorted(excused)}")
    assert n_same >= least
