"""Each planted fault is located to its stage and node."""

import re

import anfora as af
import numpy as np
import pytest
from anfora import ops

from .dumps import (
    attention,
    calls,
    control,
    convolutional,
    dump,
    edit,
    floats,
    line_of,
    recurrent_gradient,
    snapshot,
    training_step,
)

# The model, the stage, and the edit of a node's line.
EDITS = {
    "op": (calls, "cse", r"= Sub\(", "= Add("),
    "operands": (calls, "dce", r"Sub\((%\w+), (%\w+)\)", r"Sub(\2, \1)"),
    "one value twice": (calls, "simplify", r"Sub\((%\w+), %\w+\)", r"Sub(\1, \1)"),
    "attribute": (calls, "dispatch", r"axis: 1", "axis: 0"),
    "constant": (calls, "fold_constants", r"= 0\.5", "= 0.51"),
    "in a callee": (calls, "infer", r"= Tanh\(", "= Sin("),
    "in an inlined copy": (calls, "inline", r"= Tanh\(", "= Sin("),
    "in a fused group": (calls, "fuse_elementwise", r"= Relu\(", "= Abs("),
    "a group's arguments": (calls, "fuse_elementwise", r"(Elementwise.*)%0\b", r"\1%1"),
    "in the last stage": (calls, "execute", r"= ReduceSum\(", "= ReduceMax("),
    "in a loop": (control, "infer", r"= Sin\(", "= Cos("),
    "in a branch in a loop": (control, "dce", r"= Sigmoid\(", "= Tanh("),
    "a hoisted node": (control, "cse", r"= Sin\(", "= Cos("),
    "swapped branches": (control, "dce", r"If\((%\w+), (@[^,]+), (@[^,]+)", r"If(\1, \3, \2"),
    "a loop's bound": (control, "dce", r"= Less\(", "= LessOrEqual("),
    "an activation": (convolutional, "fuse_epilogue", r'"Relu"', '"Tanh"'),
    "padding": (convolutional, "layout", r"pads: \[1, 1, 1, 1\]", "pads: [2, 0, 0, 2]"),
    "pooling": (convolutional, "fold_batchnorm", r"= MaxPool\(", "= AveragePool("),
    "an epsilon": (convolutional, "dce", r"epsilon: [-.e\d]+", "epsilon: 0.1"),
    "a scale beside a mask": (attention, "dce", r"= 0\.35", "= 0.36"),
    "fused attention": (attention, "fuse_patterns", r"scale: [.\d]+", "scale: 0.5"),
    "a gradient in a loop": (recurrent_gradient, "grad", r"= Sub\(", "= Add("),
    "a gradient in a branch": (recurrent_gradient, "dce", r"= Div\(", "= Mul("),
    "a gradient's rule": (recurrent_gradient, "grad", r"= Cos\(", "= Sin("),
    "an optimizer": (training_step, "specialize", r"= Sqrt\(", "= Abs("),
    "dropout": (training_step, "cse", r"= (GreaterOrEqual|Less)\(", "= Equal("),
}


def bisect(irview, *options):
    return irview.json("bisect", "ir", *options, status=1)


@pytest.mark.parametrize("lasting", [False, True], ids=["hidden again", "lasting"])
@pytest.mark.parametrize("fault", EDITS)
def test_an_edited_snapshot(irview, fault, lasting):
    model, stage, pattern, replacement = EDITS[fault]
    dump(*model())
    node = edit(stage, pattern, replacement, lasting=lasting)
    found = bisect(irview)
    assert (found["first_bad"], found["stage"]) == (snapshot(stage).name, stage)
    assert (found["kind"], found["node"]) == ("rewrite", node)
    assert found["max_error"] > 0


def test_the_report_has_the_line_the_iteration_and_both_values(irview):
    f, x, w = control()
    dump(f, x, w)
    node = edit("dce", r"= Sigmoid\(", "= Tanh(")
    state = x.numpy()
    for _ in range(3):
        state = (np.tanh(state) * 2 + state) / 3
    product = state @ (np.sin(w.numpy()) * 0.5)
    right, wrong = 1 / (1 + np.exp(-product)), np.tanh(product)

    found = bisect(irview)
    assert found["source"][0] == line_of("ops.sigmoid(x @ k)")
    assert [step.get("iteration") for step in found["path"]] == [3, None]
    assert found["max_error"] == pytest.approx(abs(right - wrong).max(), rel=1e-4)
    assert found["expected"]["first"] == pytest.approx(right.ravel(), rel=1e-4)
    assert found["actual"]["first"] == pytest.approx(wrong.ravel(), rel=1e-4)
    text = irview("bisect", "ir", status=1).stdout
    assert text.startswith(f"{snapshot('dce').name}: dce changes the result\n  node      %{node}(")
    assert "iteration 3 of " in text
    assert "x = ops.sigmoid(x @ k) - 0.25" in text
    irview(*re.search(r"see +irview (.*)", text)[1].split(), status=1)


def test_a_node_with_an_argument_left_out(irview):
    dump(lambda x, w: ops.sin(x @ w + x), floats(4, 4), floats(4, 4, seed=1))
    assert re.search(r"= FusedGemm.*none", snapshot("layout").read_text())
    node = edit("layout", r"= Sin\(", "= Cos(")
    assert bisect(irview)["node"] == node


def test_a_node_written_in_by_hand(irview):
    dump(*calls())
    edit("dce", r"(.*= Sin\()(%\w+)", r"  %mine = Neg(\2)\n\1%mine")
    assert bisect(irview)["node"] == "mine"


def test_outputs_in_the_wrong_order(irview):
    dump(lambda x: (ops.sin(x), ops.cos(x)), floats(3))
    node = edit("cse", r"Return\((%\w+), (%\w+)\)", r"Return(\2, \1)")
    assert bisect(irview)["node"] == node


def test_a_wrong_weight(irview):
    dump(*convolutional())
    np.save("ir/data/zeros.npy", np.zeros((8, 8, 3, 3), np.float32))
    node = edit("merge_linear", r'(f32\[8,8,3,3\] = file) ".*"', r'\1 "data/zeros.npy"')
    found = bisect(irview)
    assert (found["stage"], found["node"], found["actual"]["max"]) == ("merge_linear", node, 0)


def test_a_renumbered_snapshot(irview):
    dump(*calls())
    node = edit("dce", r"= Sin\(", "= Cos(")
    path = snapshot("dce")
    path.write_text(re.sub(r"%(\d+)", lambda id: f"%{999 - int(id[1])}", path.read_text()))
    assert bisect(irview)["node"] == str(999 - int(node))


def test_a_fault_that_changes_nothing_is_passed_over(irview):
    dump(lambda x: (ops.sign(ops.exp(x)), ops.sin(x)), floats(8))
    edit("cse", r"= Exp\(", "= Cosh(")
    assert irview.json("bisect", "ir")["first_bad"] is None
    node = edit("cse", r"= Sin\(", "= Cos(")
    assert bisect(irview)["node"] == node


def test_a_value_that_is_only_printed(irview, capsys):
    def f(x):
        print(ops.exp(x))
        return x

    dump(f, floats(2))
    node = edit("dce", r"= Exp\(", "= Cosh(")
    assert bisect(irview)["node"] == node


def test_a_fault_for_the_second_shape_alone(irview):
    def both(f):
        compiled = af.to_static(f, input_spec=[af.InputSpec([None])])
        return compiled(floats(3)), compiled(floats(5))

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAVE_GRAPHS", "2")
        both(lambda x: ops.sin(x).sum())
    node = edit("schedule", r"= Sin\(", "= Cos(", series=1)
    found = bisect(irview)
    assert (found["first_bad"], found["node"]) == (snapshot("schedule", series=1).name, node)
    assert found["actual"]["shape"] == [5]


# The model, the pattern, its replacement, the op of the node that is wrong, and its line.
RULES = {
    "algebra": (calls, "Relu(Add!(?x, ?y))", lambda x, y: ops.abs(x) + y, "Add", "ops.relu(a"),
    "an approximation": (calls, "Sin(?x)", lambda x: x - x * x * x / 6, "Sub", "ops.sin(y)"),
    "a dropped node": (calls, "Relu(?x)", lambda x: x, "Add", "ops.relu(a"),
    "in a branch": (control, "Sigmoid(?x)", lambda x: ops.tanh(x), "Tanh", "ops.sigmoid(x @ k)"),
    "integers": (control, "Less(?i, ?n)", lambda i, n: i <= n, "LessOrEqual", "while i < 6"),
    "a gradient": (recurrent_gradient, "Cos(?x)", lambda x: ops.abs(x), "Abs", "ops.sin(states)"),
}


@pytest.mark.parametrize(
    "fault, level", [*((f, 2) for f in RULES), ("algebra", 1), ("a gradient", 1)]
)
def test_a_wrong_rule(irview, wrong_rule, fault, level):
    model, pattern, replace, op, code = RULES[fault]
    wrong_rule(pattern, replace)
    dump(*model(), level=level)
    found = bisect(irview)
    graphs = irview.json("show", f"ir/{found['first_bad']}")["graphs"]
    ops_by_id = {node["id"]: node["op"] for graph in graphs for node in graph["nodes"]}
    assert ops_by_id[found["node"]] == op
    assert line_of(code) in found["source"]
    assert (found["rule_stage"], found["rule"]) == ("mine", "wrong")
    assert found["stage"] == ("mine" if level == 2 else "execute")
    assert any("SAVE_GRAPHS=2" in note for note in found["notes"]) == (level == 1)


def test_a_rule_that_loses_nan(irview, wrong_rule):
    wrong_rule("Sub(?x, ?x)", lambda x: np.zeros(x.shape, np.float32))
    dump(lambda x: x - x, af.tensor([1.0, float("inf")]))
    found = bisect(irview)
    assert (found["rule"], found["expected"]["nans"], found["max_error"]) == ("wrong", 1, None)


def test_a_rule_that_only_other_inputs_show(irview, wrong_rule):
    wrong_rule("Abs(?x)", lambda x: ops.relu(x), after="specialize")
    dump(lambda x: ops.abs(x), af.tensor([1.0, 2.0, 3.0, 4.0]))
    irview("bisect", "ir")
    assert bisect(irview, "--seed", 1)["rule"] == "wrong"
    np.save("x.npy", np.float32([1, -2, 3, 4]))
    assert bisect(irview, "--input", "x=x.npy")["max_error"] == 2


def test_a_wrong_rule_in_c(irview, plant):
    plant("rule", calls())
    found = bisect(irview)
    assert (found["stage"], found["rule"]) == ("mine", "distribute")


def node_with(stage, text):
    return re.search(rf"^  %([\w.]+).*{text}", snapshot(stage).read_text(), re.M)[1]


def in_a_loop(xs):
    return af.foreach(lambda x, _: (ops.sin(x), []), xs, [])[0]


@pytest.mark.parametrize("function", [lambda x: ops.sin(x) * x, in_a_loop], ids=["plain", "loop"])
@pytest.mark.parametrize("fault", ["series", "tail", "nan"])
def test_a_wrong_kernel(irview, plant, fault, function):
    options = plant(fault, (function, floats(4, 4)))
    found = bisect(irview, *options)
    assert (found["kind"], found["stage"], found["kernel"]) == ("kernel", "execute", "custom-sin")
    assert (found["node"], found["rule"]) == (node_with("execute", "= Sin"), None)
    assert "such as custom-sin" in irview.json("bisect", "ir")["notes"][0]


TOUCHY = {
    "Round": (lambda x: ops.round(x), [0.5, 1.0, 2.5]),
    "Greater": (lambda x: x > x[::-1], [1.0, 2.0, 3.0]),
    "ArgMax": (lambda x: ops.argmax(x, 0), [7.0, 1.0, 7.0]),
    "Cos": (lambda x: ops.cos(x), [1000.0, 2000.0, 3000.0]),
}


@pytest.mark.parametrize("op", TOUCHY)
def test_a_kernel_is_not_excused_by_touchy_arguments(irview, plant, op):
    function, x = TOUCHY[op]
    found = bisect(irview, *plant(op, (function, af.tensor(x))))
    assert (found["kind"], found["node"]) == ("kernel", node_with("execute", f"= {op}"))


def test_a_wrong_term_of_a_sum_that_cancels(irview, wrong_rule):
    wrong_rule("Sub(?a, ?b)", lambda a, b: a + b * -1.001)
    dump(lambda x, y: x - y, floats(50), floats(50) + 1e-6)
    assert bisect(irview)["rule"] == "wrong"


def beside_a_live_value(x):
    kept = ops.softmax(x, 0)
    wave = ops.sin(x)
    return kept @ wave


def test_a_kernel_that_writes_outside_its_result(irview, plant):
    found = bisect(irview, *plant("stray", (beside_a_live_value, floats(4, 4))))
    assert (found["kind"], found["kernel"]) == ("memory", "custom-sin")
    assert found["node"] == node_with("execute", "= Sin")
    assert found["other_node"] == node_with("execute", "= Softmax")


def test_a_kernel_that_fails(irview, plant):
    found = bisect(irview, *plant("error", calls(), status=2))
    assert (found["kind"], found["node"]) == ("failure", node_with("execute", "= Sin"))
    assert "not today" in found["detail"]


@pytest.mark.parametrize("stage", ["memory_alloc", "execute"])
@pytest.mark.parametrize("moved, onto", [("Sin", "Softmax"), ("Softmax", "Sin")])
def test_overlapping_buffers(irview, stage, moved, onto):
    dump(beside_a_live_value, floats(4, 4))
    offset = re.search(rf"= {onto}.* (offset \d+)", snapshot(stage).read_text())[1]
    node = edit(stage, rf"(= {moved}.*) offset \d+", rf"\1 {offset}", lasting=True)
    found = bisect(irview)
    assert (found["kind"], found["stage"], found["node"]) == ("memory", stage, node)
    assert found["other_node"] == node_with(stage, f"= {onto}")
    assert found["max_error"] > 0


def test_a_loops_frame_over_its_capture(irview):
    dump(*control())
    offset = re.search(r"= Elementwise.* offset (\d+)", snapshot("execute").read_text())[1]
    path = snapshot("execute")
    path.write_text(re.sub(r"(?<=\) arena )\d+", "4096", path.read_text(), count=1))
    node = edit("execute", r"(= While.*) frame \d+", rf"\1 frame {offset}")
    found = bisect(irview)
    assert (found["kind"], found["node"]) == ("memory", node)


def test_a_convolution_in_place(irview):
    dump(*convolutional())
    offset = re.search(r"= FusedConv.* (offset \d+)", snapshot("execute").read_text())[1]
    node = edit("execute", r"(= FusedConv.*) offset \d+", rf"\1 {offset}", nth=1)
    found = bisect(irview)
    assert (found["kind"], found["node"]) == ("memory", node)


def test_overlapping_indices_are_not_run(irview):
    dump(lambda x: ops.sin(x[ops.argmax(x, 1)]).sum(), floats(4, 4))
    offset = re.search(r"= ArgMax.* (offset \d+)", snapshot("execute").read_text())[1]
    node = edit("execute", r"(= Gather.*) offset \d+", rf"\1 {offset}")
    found = bisect(irview)
    assert (found["kind"], found["node"], found["max_error"]) == ("memory", node, None)
