"""`anfora run --profile`. No test depends on how long anything takes."""

import hashlib
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from conftest import FIXTURES

DUMP = {"SAVE_GRAPHS": "1"}

COUNTING = """anfora-ir 1
graph @main(%limit : i64[] = LIMIT) {
  const %zero : i64[] = 0
  %loop = While(@test, @body, %zero, %limit) {states: 1}
  %after = Neg(%loop)
  %r = Return(%after)
}
graph @test(%test.i, %test.limit) {
  %less = Less(%test.i, %test.limit)
  %test.r = Return(%less)
}
graph @body(%i, %body.limit) {
  const %one : i64[] = 1
  %next = Add(%i, %one)
  %body.r = Return(%next)
}
"""


def model(parameters, *lines):
    body = "\n".join(lines)
    Path("m.ir").write_text(f"anfora-ir 1\ngraph @main({parameters}) {{\n{body}\n}}\n")
    return "m.ir"


def counting(limit):
    Path("m.ir").write_text(COUNTING.replace("LIMIT", str(limit)))
    return "m.ir"


def nodes(anfora, *args, **options):
    profile = anfora.json("run", *args, "--profile", "--repeat", 1, **options)["profile"]
    return {node["id"]: node for node in profile["nodes"]}


def slices(path):
    """The ids that lead to each slice. It checks what the Trace Event format asks of them."""
    found, stack, clock = [], [], 0
    for event in json.loads(Path(path).read_text())["traceEvents"]:
        assert (event["pid"], event["tid"]) == (1, 1)
        if event["ph"] == "M":
            assert event["name"] in ("process_name", "thread_name")
            assert event["args"]["name"]
            continue
        assert event["ts"] >= clock
        clock = event["ts"]
        if event["ph"] == "B":
            assert event["name"]
            stack.append(event["args"]["id"])
            found.append(tuple(stack))
        else:
            assert event["ph"] == "E"
            stack.pop()
    assert not stack
    return found


@pytest.mark.parametrize(
    ("parameters", "call", "flops", "elements"),
    [
        ("%a : f32[5,2,3], %b : f32[3,4]", "MatMul(%a, %b)", 2 * 5 * 2 * 3 * 4, 30 + 12 + 40),
        ("%a : f32[3,2], %b : f32[3,4], %c : f32[4]", "Gemm(%a, %b, %c) {transA: 1}", 48 + 8, 30),
        ("%a : f32[1,4,5,5], %b : f32[6,2,3,3]", "Conv(%a, %b) {group: 2}", 2 * 54 * 18, 262),
        ("%a : f32[1,4,2,2], %b : f32[4,3,3,3]", "ConvTranspose(%a, %b)", 2 * 16 * 27, 172),
        ("%a : f32[1,2,4,4]", "MaxPool(%a) {kernel_shape: [3, 3]}", 8 * 9, 40),
        ("%a : f32[1,2,4,4]", "GlobalAveragePool(%a)", 32, 34),
        ("%a : f32[2,1], %b : f32[3]", "Add(%a, %b)", 6, 11),
        ("%a : f32[2,3]", "ReduceSum(%a)", 6, 7),
        ("%a : f32[2,3]", "Softmax(%a)", 30, 12),
        ("%q : f32[2,3], %k : f32[3,4], %v : f32[4,5]", "SoftmaxAttention(%q, %k, %v)", 176, 48),
        ("%a : f32[1000,3], %i : i32[2]", "Gather(%a, %i)", 0, 6 + 2 + 6),
        ("%a : f32[2,3]", "Flatten(%a)", 0, 0),
        ("%a : f32[0,3]", "Relu(%a)", 0, 0),
    ],
)
def test_work(anfora, parameters, call, flops, elements):
    node = nodes(anfora, model(parameters, f"%y = {call}", "%r = Return(%y)"), "-O0")["y"]
    assert (node["flops"], node["bytes"]) == (flops, 4 * elements)
    assert node["gflops_per_second"] == pytest.approx(flops / node["seconds"] / 1e9)


def test_fusion_keeps_the_count_of_operations(anfora):
    path = model(
        "%a : f32[8,16], %b : f32[16,4], %c : f32[4]",
        *("%p = Gemm(%a, %b, %c)", "%q = Relu(%p)", "%s = Sin(%a)", "%t = Mul(%s, %a)"),
        "%r = Return(%q, %t)",
    )
    fused, plain = nodes(anfora, path).values(), nodes(anfora, path, "-O0").values()
    assert {"FusedGemm", "Elementwise"} <= {node["op"] for node in fused}
    assert sum(x["flops"] for x in fused) == sum(x["flops"] for x in plain) == 32 * 34 + 256


def test_values_of_an_image_are_in_the_plain_order(anfora):
    path = model(
        "%x : f32[1,16,8,8], %w : f32[16,16,3,3]",
        *("%c = Conv(%x, %w)", "%y = MaxPool(%c) {kernel_shape: [2, 2]}", "%r = Return(%y)"),
    )
    [pool] = [x for x in nodes(anfora, path, "--out", ".").values() if x["op"] == "MaxPool"]
    y, values = np.load("output_0.npy"), pool["values"]
    assert pool["type"].endswith("{nhwc}")
    assert values["first"] == y.ravel()[:8].tolist()
    assert (values["shape"], values["min"], values["max"]) == ([1, 16, 5, 5], y.min(), y.max())
    assert values["mean"] == pytest.approx(y.mean(dtype=float))
    assert values["histogram"] == np.histogram(y.astype(float), 24)[0].tolist()


def test_values_that_are_empty_or_not_finite(anfora):
    path = model(
        "%x : f32[4] = [-1, 0, 1, inf], %none : f32[0,2]",
        *("%y = Log(%x)", "%empty = Relu(%none)", "%r = Return(%y, %empty)"),
    )
    by_op = {node["op"]: node["values"] for node in nodes(anfora, path).values()}
    assert by_op["Log"]["first"] == ["nan", "-inf", 0, "inf"]
    assert [by_op["Log"][key] for key in ("nans", "infinities", "zeros")] == [1, 2, 1]
    assert [by_op["Relu"][key] for key in ("shape", "min", "first")] == [[0, 2], None, []]
    assert "1 node gives NaN" in anfora("run", path, "--profile").stdout


def test_calls_and_branches(anfora):
    found = nodes(anfora, FIXTURES / "branch.ir", "-O0", "--trace", "t.json")
    assert found["div"]["source"] == "branch.py:9"
    assert found["quotient"]["op"] == "func"
    assert ("chosen", "quotient", "div") in slices("t.json")
    branch = found["chosen"]
    inner = found["quotient"]["total_seconds"] + found["product"]["total_seconds"]
    assert branch["seconds"] + inner == pytest.approx(branch["total_seconds"])


def test_a_backward_pass_is_the_work_of_its_grad(anfora):
    Path("m.ir").write_text(
        "anfora-ir 1\ngraph @main(%x : f32[]) {\n%both = Grad(@f, %x) {wrt: [0]}\n"
        "%g = TupleGetItem(%both) {index: 1}\n%r = Return(%g)\n}\n"
        "graph @f(%f.x) {\n%y = Sin(%f.x)\n%f.r = Return(%y)\n}\n"
    )
    found = nodes(anfora, "m.ir", "-O0")
    assert (found["y"]["flops"], found["both"]["flops"]) == (1, 2)


@pytest.mark.parametrize(("level", "trips"), [(0, 1000), (1, 0), (1, 1_000_000)])
def test_loops(anfora, level, trips):
    profile = nodes(anfora, counting(trips), f"-O{level}", "--trace", "t.json")
    found = {node["op"]: node for node in profile.values()}
    assert (found["While"]["runs"], found["Less"]["runs"]) == (1, trips + 1)
    assert found["Less"]["values"]["first"] == [0]
    if trips:
        assert (found["Add"]["runs"], found["Add"]["values"]["first"]) == (trips, [trips])
    shown = Counter(profile[path[-1]]["op"] for path in slices("t.json"))
    assert (shown["Add"], shown["Neg"]) == (min(trips, 250), 1)
    left_out = json.loads(Path("t.json").read_text())["otherData"]["runs_left_out"]
    assert left_out + shown.total() == sum(node["runs"] for node in profile.values())


@pytest.mark.parametrize("level", [0, 1])
def test_prints_happen_once(anfora, level):
    path = model("%x : f32[] = 3", '%p = Print(%x) {format: "hello {}\\n"}', "%r = Return(%x)")
    assert anfora("run", path, "--profile", f"-O{level}").stdout.count("hello") == 1


@pytest.mark.parametrize("level", [0, 1])
def test_the_record_lies_beside_its_snapshot(anfora, irview, level):
    command, folder = ["run", FIXTURES / "branch.ir", f"-O{level}"], Path("图 ir")
    anfora(*command, env=DUMP)
    run = anfora(*command, "--profile", "--json", env={**DUMP, "SAVE_GRAPHS_PATH": str(folder)})
    snapshot = folder / "19_execute_0001.ir"
    assert snapshot.read_text() == Path("ir", snapshot.name).read_text()

    path = snapshot.with_suffix(".profile.json")
    record = json.loads(path.read_text())
    assert record.pop("snapshot_sha256") == hashlib.sha256(snapshot.read_bytes()).hexdigest()
    assert record == json.loads(run.stdout)["profile"]
    assert str(path) in run.stderr
    shown = {n["id"] for g in irview.json("show", snapshot)["graphs"] for n in g["nodes"]}
    traced = {path[-1] for path in slices(snapshot.with_suffix(".trace.json"))}
    assert traced == {node["id"] for node in record["nodes"]} <= shown
    assert "Also in the folder: 1 profile, 1 trace" in irview("ls", folder).stdout


def test_the_record_keeps_its_first_keys(anfora):
    folder = FIXTURES / "profile-1"
    old = json.loads((folder / "19_execute_0001.profile.json").read_text())
    anfora("run", folder / "19_execute_0001.ir", "--profile", env=DUMP)
    new = json.loads(Path("ir/19_execute_0001.profile.json").read_text())
    old_node, new_node = (next(x for x in r["nodes"] if x["values"]) for r in (old, new))
    assert old.keys() <= new.keys()
    assert old_node.keys() <= new_node.keys()
    assert old_node["values"].keys() <= new_node["values"].keys()


def test_without_a_dump(anfora):
    chain = [f"%n{i + 1} = Softmax(%n{i})" for i in range(24)]
    run = anfora("run", model("%n0 : f32[3]", *chain, "%r = Return(%n24)"), "--profile")
    assert "25 nodes in" in run.stdout
    assert run.stdout.endswith("5 others\n")
    assert "--trace FILE.json" in run.stderr
    assert [path.name for path in Path().iterdir()] == ["m.ir"]


def test_names_stay_text(anfora):
    path = model("%x : f32[2]", r'%y("名\"\x1b[2J\n") = Softmax(%x)', "%r = Return(%y)")
    run = anfora("run", path, "--trace", "t.json")
    assert '%y(名"\\x1b[2J ) = Softmax' in run.stdout
    names = [event.get("name") for event in json.loads(Path("t.json").read_text())["traceEvents"]]
    assert 'Softmax %名"\x1b[2J\n' in names


def test_a_trace_that_cannot_be_written(anfora):
    assert "missing" in anfora("run", counting(1), "--trace", "missing/t.json", status=2).stderr
