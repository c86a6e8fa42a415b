"""Passes that are written in Python."""

import contextvars
import gc
import re
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anfora as af
import numpy as np
import pytest
from anfora import nn, ops, passes

X = np.linspace(-2, 2, 6, dtype=np.float32).reshape(2, 3)
BUILT_IN = passes.names()


@pytest.fixture(autouse=True)
def clean_pipeline():
    yield
    for name in set(passes.names()) - set(BUILT_IN):
        passes.remove(name)


@pytest.fixture
def dumping(monkeypatch):
    monkeypatch.setenv("SAVE_GRAPHS", "2")


def snapshot(stage):
    return sorted(Path("ir").glob(f"*{stage}_[0-9]*.ir"))[-1].read_text()


def add_rule(pattern, function, name="mine", **where):
    passes.add(name, **(where or {"after": "simplify"})).rule(pattern)(function)


def sine(x):
    return ops.sin(x) + 1


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def test_a_rule_is_a_stage_with_lineage(dumping, irview):
    with passes.add("mine", after="simplify") as mine:

        @mine.rule("Sin(Neg!(?x))")
        def 奇函数(x):
            ops.exp(x)
            return -ops.sin(x)

        close(af.to_static(lambda x: ops.sin(-x))(X), np.sin(-X))
    assert passes.names() == BUILT_IN
    neg, sin = re.findall(r"(%\d+)\S* = (?:Neg|Sin)", snapshot("04_simplify"))
    assert f"fused mine:奇函数({neg}, {sin})" in snapshot("04_mine")
    assert "Exp" not in snapshot("04_mine")
    events = irview.json("why", "ir", sin)["events"]
    assert ("mine", "fused", True) in [(e["stage"], e["kind"], e["exact"]) for e in events]


@pytest.mark.parametrize("anchor", [name for name in BUILT_IN[1:-2] if name != "place"])
def test_a_wrong_rule_takes_effect_at_every_place(anchor):
    conv = nn.Conv2d(2, 4, 3)

    def net(x, wave):
        y = wave(conv(x)) * 2 + 1
        return af.foreach(lambda row, states: (wave(row) * 3, states), y, [])[0]

    x = af.tensor(np.random.default_rng(0).normal(size=(2, 2, 5, 5)), af.float32)
    add_rule("Sin(?x)", lambda x: ops.cos(x) + 0.5, after=anchor)
    close(af.to_static(net)(x, ops.sin).numpy(), net(x, lambda x: ops.cos(x) + 0.5).numpy())


@pytest.mark.parametrize("anchor", ["infer", "specialize", "schedule"])
def test_any_float_node_can_be_replaced(anchor, monkeypatch, anfora):
    """Compiled, the wrong program gives what the interpreter makes of its last snapshot."""
    conv = nn.Conv2d(1, 2, 3)

    def loss(x):
        y = ops.tanh(ops.relu(conv(x)) * 2).reshape(2, -1)
        y = y * y + 1 if y.sum() > 0 else -y
        return af.foreach(lambda row, states: (ops.sin(row) * 3, states), y, [])[0].sum()

    def replace(root):
        if root.dtype != af.float32 or None in root._dims:
            return None
        seen.append(root)
        return ops.full(root.shape, 0.5) if len(seen) == victim else None

    def copy(root, x):
        fits = (x.dtype, x._dims) == (root.dtype, root._dims)
        return x if replace(root) is not None and fits else None

    f = af.to_static(af.value_and_grad(loss))
    x = af.tensor(np.random.default_rng(0).normal(size=(1, 1, 4, 4)), af.float32)
    monkeypatch.setenv("SAVE_GRAPHS", "1")
    for pattern, rule in ("_", replace), ("Mul(?x, _) | Add(?x, _) | Tanh(?x) | Sin(?x)", copy):
        seen, victim = [None], 0
        while victim < len(seen):
            seen, victim = [], victim + 1
            with passes.add("mine", after=anchor) as mine:
                mine.rule(pattern)(rule)
                results = f(x)
            anfora(
                "run", "-O0", max(Path("ir").glob("19_*")), "--out", ".", env={"SAVE_GRAPHS": "0"}
            )
            for i, result in enumerate(results):
                close(result.numpy(), np.load(f"output_{i}.npy"))
        assert victim > 3


def test_rules_need_not_know_of_layouts(dumping):
    conv = nn.Conv2d(2, 4, 3)
    x = af.tensor(np.random.default_rng(0).normal(size=(1, 2, 5, 5)), af.float32)
    add_rule("Sin(?x)", lambda x: x.swapaxes(2, 3) * (x > 0), after="layout")
    result, y = af.to_static(lambda x: ops.sin(conv(x)))(x), conv(x)
    close(result.numpy(), (y.swapaxes(2, 3) * (y > 0)).numpy())
    assert snapshot("mine").count("= ToLayout") > snapshot("layout").count("= ToLayout") > 0


@pytest.mark.parametrize(
    ("replacement", "expected"),
    [
        (lambda x: x, X),
        (lambda x: x.astype(af.float64).astype(af.float32) * 3, 3 * X),
        (lambda x: ops.softmax(x), np.sin(2 * X)),
    ],
)
def test_rules_inside_a_fused_group(replacement, expected):
    add_rule("Sin(Mul!(?x, 2))", replacement, after="fuse_elementwise")
    close(af.to_static(lambda x: ops.sin(x * 2))(X).numpy(), expected)


def test_a_rule_sees_types_constants_and_attributes():
    seen, outside = [], af.tensor([1.0, 2.0, 3.0])

    def inspect(root, x, factor, product):
        seen.append((root.shape, x.dtype, passes.op_name(root), passes.attrs(root)))
        seen.append((passes.op_name(product), passes.is_constant(x), passes.is_constant(factor)))
        assert float(factor) == 3 and (factor * outside > 0).all()
        return passes.apply("LogSoftmax", x * (factor * outside), **passes.attrs(root))

    add_rule("Softmax(?product=Mul(?x, ?factor=const))", inspect)
    result = af.to_static(lambda x: ops.softmax(x * 3, axis=0))(X)
    assert seen == [((2, 3), af.float32, "Softmax", {"axis": 0}), ("Mul", False, True)]
    close(result.numpy(), ops.log_softmax(af.tensor(X) * 3 * outside, axis=0).numpy())


def test_rules_are_tried_in_order_and_may_decline(dumping):
    mine = passes.add("mine", before="cse")
    mine.rule("Sin", "silent")(lambda: None)
    mine.rule("Sin", "itself")(lambda root: root)
    mine.rule("Sin(?x)", "picky")(lambda x: passes.decline(f"{x.ndim} dimensions"))
    mine.rule("Add(?x, 1) | Sub(_, ?y)", "drop")(lambda x, y: x if y is None else None)
    mine.rule("Add(?x, _)", "late")(lambda x: -x)
    close(af.to_static(sine)(X), np.sin(X))
    assert re.search(r'remark mine:picky\(%\d+\) "2 dimensions"', snapshot("05_mine"))
    assert "removed mine:drop" in snapshot("05_mine")


def test_open_sizes_may_be_lost_and_are_known_after_specialize():
    shapes = []
    add_rule("Sin(?x)", lambda x: x.ravel().reshape(x.shape[0], -1), "early")
    add_rule("Add", lambda root: shapes.append(root.shape), "late", after="specialize")
    f = af.to_static(sine, input_spec=[af.InputSpec([None, 3])])
    close(f(X), X + 1)
    close(f(X[:1]), X[:1] + 1)
    assert shapes == [(2, 3), (1, 3)]


def test_effects_and_returns_are_never_replaced(capsys):
    def noisy(x):
        print(x)
        return x

    add_rule("_", lambda: 1 / 0)
    close(af.to_static(noisy)(af.tensor(1.0)), 1)
    assert capsys.readouterr().out == "1.0\n"


def test_compiled_functions_and_models_follow_the_pipeline():
    af.save(sine, "sine.ir", [af.InputSpec([2, 3])])
    for f in af.to_static(sine), af.load("sine.ir"):
        close(f(X), np.sin(X) + 1)
        with passes.add("mine", after="cse") as mine:
            close(f(X), np.sin(X) + 1)
            mine.rule("Sin(?x)")(lambda x: ops.cos(x))
            close(f(X), np.cos(X) + 1)
            with passes.restricted(disable="mine"):
                close(f(X), np.sin(X) + 1)
            with passes.restricted(max_rewrites=0):
                close(f(X), np.sin(X) + 1)
            close(f(X), np.cos(X) + 1)
        close(f(X), np.sin(X) + 1)


def test_a_removed_rule_is_freed():
    def rule(x):
        return x

    add_rule("Sin(?x)", rule)
    af.to_static(sine)(X)
    watched = weakref.ref(rule)
    passes.remove("mine")
    del rule
    gc.collect()
    assert watched() is None


def test_an_exception_reaches_the_caller_each_time(dumping, irview):
    failures = [KeyError("no such scale")] * 2

    def flaky(x):
        if failures:
            raise failures.pop()
        return x

    add_rule("Sin(?x)", flaky)
    f = af.to_static(sine)
    for _ in range(2):
        with pytest.raises(KeyError) as caught:
            f(X)
        assert "flaky" in [frame.name for frame in traceback.extract_tb(caught.tb)]
    note = caught.value.__notes__[-1]
    assert "the rule flaky of mine: it raised KeyError('no such scale')" in note
    shown = irview.json("show", re.search(r"the failed graph is in (.*)", note)[1])
    failed = [node for node in shown["graphs"][0]["nodes"] if node["id"] == shown["failed_node"]]
    assert [node["op"] for node in failed] == ["Sin"]
    close(f(X), X + 1)


@pytest.mark.parametrize(
    ("pattern", "rule", "kind", "message"),
    [
        ("Sin(?x)", lambda x: x.T, ValueError, r"replacement is f32\[3,2\], but must be f32\[2,3"),
        ("Sin(?x)", lambda x: x > 0, ValueError, r"replacement is bool\[2,3\]"),
        ("Sin(?x)", lambda x: x @ x, ValueError, "MatMul"),
        ("Sin(?x)", lambda x: passes.apply("Cosine", x), ValueError, "no op on tensors"),
        ("Sin(?x)", lambda x: "x", TypeError, "must return a tensor"),
        ("Sin(?x)", lambda x: x if x.sum() > 0 else None, af.ConversionError, "ops.where"),
        ("Sin(?x)", lambda x: af.grad(ops.sum)(x), af.ConversionError, "can't take gradients"),
        ("Sin(?x)", lambda x: ops.sin(x), ValueError, "the rules of mine never settle"),
        ("Sin", lambda root: root * 2, ValueError, "reads the node that it replaces"),
        ("Add(?y=Sin!, _)", lambda y: y, ValueError, "marks it with !"),
    ],
)
def test_a_bad_replacement_is_an_error(dumping, pattern, rule, kind, message):
    add_rule(pattern, rule)
    with pytest.raises(kind, match=message):
        af.to_static(sine)(X)
    assert len(list(Path("ir").glob("analyze_fail_*.ir"))) == 1


def test_a_variable_must_be_a_tensor():
    add_rule("If(_, ?graph, ...)", lambda graph: None)
    with pytest.raises(ValueError, match=r"\?graph is a graph or a tuple"):
        af.to_static(lambda x: x + 1 if x.sum() > 0 else -x)(X)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: passes.add("../up", after="cse"), "can't name a pass"),
        (lambda: passes.add("a,b", after="cse"), "can't name a pass"),
        (lambda: passes.add("", after="cse"), "can't name a pass"),
        (lambda: passes.add("dce", after="cse"), "already a stage 'dce'"),
        (lambda: passes.add("analyze_fail", after="cse"), "already a stage"),
        (lambda: passes.add("mine", after="simplfy"), "did you mean simplify"),
        (lambda: passes.add("mine", after="parse"), "need the types from infer"),
        (lambda: passes.add("mine", before="execute"), "before memory_alloc"),
        (lambda: passes.add("mine", after="execute"), "before memory_alloc"),
        (lambda: passes.add("mine", after="place"), "put it before"),
        (lambda: passes.add("mine"), "either after= or before="),
        (lambda: passes.remove("cse"), "built in"),
        (lambda: add_rule("Sin(?x", lambda x: x), "column 7"),
        (lambda: add_rule("Sigmod(?x)", lambda x: x), "did you mean Sigmoid"),
        (lambda: add_rule("Sin(?x)", lambda y: y), "parameter 'y' .* by name: x, root"),
        (lambda: passes.restricted(disable="infer").__enter__(), "can't be disabled"),
        (lambda: passes.restricted(max_rewrites=-1).__enter__(), "0 or more"),
    ],
)
def test_mistakes_in_setting_up(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()


def test_a_rule_may_compile_and_change_the_pipeline_but_not_run_its_own_program():
    f = af.to_static(sine)

    def nested(x):
        passes.remove("mine")
        scale = contextvars.Context().run(af.to_static(lambda y: y * 2), X)
        with pytest.raises(ValueError, match="the program that it is compiling"):
            contextvars.Context().run(f, X)
        return x * scale

    add_rule("Sin(?x)", nested)
    close(f(X), 2 * X * X + 1)
    close(f(X), np.sin(X) + 1)


def test_threads_compile_while_the_pipeline_changes():
    add_rule("Sin(?x)", lambda x: ops.cos(x))
    shared = af.to_static(sine)

    def work(i):
        with passes.add(f"idle{i}", after="dce") as idle:
            idle.rule("Add")(lambda: None)
            return shared(X).numpy(), af.to_static(lambda x: sine(x))(X).numpy()

    with ThreadPoolExecutor(4) as pool:
        close(list(pool.map(work, range(16))), np.broadcast_to(np.cos(X) + 1, (16, 2, 2, 3)))


def test_stages_are_linked_across_shapes(dumping, irview):
    for name, op, other, where in [
        ("first", "Sin", ops.cos, {"after": "simplify"}),
        ("second", "Cos", ops.tanh, {"after": "simplify"}),
        ("third", "Tanh", ops.exp, {"before": "specialize"}),
        ("fourth", "Exp", ops.abs, {"after": "specialize"}),
        ("fifth", "Abs", ops.relu, {"before": "fuse_epilogue"}),
    ]:
        add_rule(f"{op}(?x)", lambda x, other=other: other(x), name, **where)
    f = af.to_static(lambda x: ops.sin(x), input_spec=[af.InputSpec([None, 3])])
    close(f(X), np.maximum(X, 0))
    f(X[:1])
    rows = irview.json("ls", "ir")["snapshots"]
    per_shape = ["13_specialize", "13_fourth", "14_fifth", "18_memory_alloc", "19_execute"]
    changed = [row["file"].rpartition("_")[0] for row in rows[1:] if row["changed"]]
    assert changed == ["04_first", "04_second", "12_third", *per_shape, *per_shape]
    assert {row["compilation"] for row in rows} == {0}
    sin = re.search(r"(%\d+)\S* = Sin", snapshot("parse"))[1]
    events = irview.json("why", "ir", sin)["events"]
    stages = [event["stage"] for event in events if event["rule"] == "<lambda>"]
    assert stages == ["first", "second", "third", "fourth", "fifth", "fourth", "fifth"]
    assert all(event["exact"] for event in events)


def test_the_fingerprint_has_the_pipeline(dumping):
    def fingerprint():
        af.to_static(sine)(X)
        return re.search(r"^compilation .*", snapshot("parse"), re.M)[0]

    seen = [fingerprint()]
    for pattern, anchor in ("Cos", "cse"), ("Tanh", "cse"), ("Tanh", "dce"):
        with passes.add("mine", after=anchor) as mine:
            mine.rule(pattern)(lambda: None)
            seen.append(fingerprint())
    for options in {"max_rewrites": 1}, {"max_rewrites": 2}, {"disable": ["cse"]}:
        with passes.restricted(**options):
            seen.append(fingerprint())
    assert len(set(seen)) == len(seen) and fingerprint() == seen[0]


def test_opt_runs_passes_in_any_order(dumping, irview):
    af.save(lambda x: ops.sin(x) * 1, "model.ir", [af.InputSpec([2, 3])])
    add_rule("Sin(?x)", lambda x: ops.cos(x), after="infer")
    add_rule("Tanh(?x)", lambda x: x, "idle", after="infer")
    passes.opt("model.ir", ["simplify", "idle", "mine", "simplify"], "out.onnx")
    passes.remove("mine")
    rows = [(row["stage"], row["changed"]) for row in irview.json("ls", "ir")["snapshots"]]
    assert rows[2:] == [("simplify", True), ("idle", False), ("mine", True), ("simplify", False)]
    close(af.load("out.onnx")(X), np.cos(X))
