"""Reading ONNX files that are wrong, or that keep their weights outside."""

import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper


def make_model(nodes, initializers=(), shape=(2, 3), opset=17):
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "g", [x], [y], initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def node(op, *inputs, output="y", **attributes):
    return helper.make_node(op, inputs, [output], name=f"my {op}", **attributes)


def weight(shape):
    return numpy_helper.from_array(np.ones(shape, np.float32), "w")


def short_weight():
    tensor = weight((2, 3))
    tensor.raw_data = tensor.raw_data[:-4]
    return tensor


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (make_model([node("Relu", "z")]), "node 0 'my Relu' (Relu): 'z' is not an input"),
        (make_model([node("Relu", "y")]), "'y' is not an input"),
        (make_model([node("Relu", "x"), node("Tanh", "x")]), "'y' is defined twice"),
        (make_model([node("Relu", "x", output="z")]), "output 0: 'y' is not"),
        (make_model([node("Relu")]), "(my Relu) = Relu(): Relu takes 1 argument"),
        (make_model([node("Relu", "x", slope=1)]), "no attribute 'slope'"),
        (make_model([node("Add", "x", "w")], [weight(4)]), "(my Add) = Add(f32[2,3], f32[4])"),
        (make_model([node("Add", "x", "w")], [short_weight()]), "'w': its shape needs 24 bytes"),
        (make_model([node("Relu", "x")], shape=(2**40, 2**40)), "input 'x': a tensor is over"),
        (make_model([node("Relu", "x")], opset=5), "opset 5 is not supported"),
        (
            make_model([node("Det", "x", output="z"), node("Own", "z", domain="my")]),
            "unsupported ops: Det (first at node 0 'my Det'), my.Own",
        ),
    ],
)
def test_malformed_models(anfora, model, cause):
    onnx.save(model, "bad.onnx")
    message = anfora("run", "bad.onnx", status=2).stderr
    assert "bad.onnx: " in message
    assert cause in message


def test_damaged_files(anfora):
    nodes = [node("Conv", "x", "w", output="z", pads=[1] * 4), node("Softmax", "z")]
    whole = make_model(nodes, [weight((2, 1, 3, 3))], (1, 1, 4, 4), opset=11).SerializeToString()
    for contents, cause in [
        (b"", "holds no graph"),
        (whole[:100], "byte 2: a field of"),
        (b"version https://git-lfs.github.com/spec/v1", "not an ONNX model"),
    ]:
        Path("bad.onnx").write_bytes(contents)
        assert cause in anfora("run", "bad.onnx", status=2).stderr

    generator = random.Random(0)
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] = generator.randrange(256)
        Path("bad.onnx").write_bytes(damaged)
        assert anfora("run", "bad.onnx", status=None, errors="replace").returncode in (0, 2)


def test_external_weights(anfora):
    model = make_model([node("Sub", "w", "x")], [weight((2, 3))])
    onnx.save(model, "a.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    np.save("x.npy", np.full((2, 3), 3, np.float32))
    assert "[-2.0, -2.0," in anfora("run", "a.onnx", "--input", "x=x.npy").stdout
    Path("snapshot").mkdir()
    for name in ("a.onnx", "w.bin"):
        Path("snapshot", name).symlink_to(Path("..", name))
    anfora("run", "snapshot/a.onnx")
    Path("w.bin").write_bytes(b"1234")
    assert "is that cut short?" in anfora("run", "a.onnx", status=2).stderr


def test_an_opset_from_the_future(anfora):
    onnx.save(make_model([node("Relu", "x")], opset=99), "a.onnx")
    assert "has opset 99" in anfora("run", "a.onnx").stderr


def test_a_size_named_with_a_question_mark_is_nameless(anfora):
    onnx.save(make_model([node("Relu", "x")], shape=("?", "?")), "a.onnx")
    assert "f32[2,4]" in anfora("run", "a.onnx", "--shape", "x=2,4").stdout
