"""Models as people export them, against ONNX Runtime. The files are cached outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import ROOT
from onnx_checks import input_options, peer_session

pytestmark = pytest.mark.peers

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "anfora", "models")
MOST_ARENA_BYTES = {"resnet50": 7_600_000, "mobilenetv2": 6_400_000}
PASSES = "inline,simplify,fold_constants,cse,dce,fold_batchnorm,merge_linear,fuse_patterns"


@pytest.fixture(scope="module", params=["resnet50", "mobilenetv2", "vit", "minilm", "distilgpt2"])
def model(request):
    path = CACHE / f"{request.param}.onnx"
    if not path.exists():
        script = ROOT / "tests" / "export_models.py"
        subprocess.run([sys.executable, script, CACHE, request.param], check=True)
    return path


def draw_inputs(session, batch, length):
    """The last sequence of a batch ends in padding."""
    generator = np.random.default_rng(batch)
    mask = np.ones((batch, length), np.int64)
    mask[1:][-1:, length // 2 :] = 0
    inputs = {
        "image": generator.standard_normal((batch, 3, 224, 224), np.float32),
        "input_ids": generator.integers(30000, size=(batch, length)),
        "attention_mask": mask,
        "token_type_ids": generator.integers(2, size=(batch, length)),
    }
    return {value.name: inputs[value.name] for value in session.get_inputs()}


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return abs(actual - expected).max() / abs(expected).max()


def test_one_loaded_model_serves_two_shapes(model):
    import anfora as af

    session, loaded = peer_session(model), af.load(model)
    for batch, length in [(1, 16), (2, 37)]:
        inputs = draw_inputs(session, batch, length)
        error = relative_error(loaded(*inputs.values()).numpy(), *session.run(None, inputs))
        print(f"{model.stem} at batch {batch}: error {error:.1e}")
        assert error <= 1e-4


def test_the_optimised_model_is_written_back(anfora, model):
    anfora("opt", model, "--passes", PASSES, "-o", "out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)
    session = peer_session(model)
    inputs = draw_inputs(session, 2, 11)
    (actual,) = peer_session("out.onnx").run(None, inputs)
    Path("out.onnx").unlink()
    assert relative_error(actual, *session.run(None, inputs)) <= 1e-4


def test_the_arena_is_tight(anfora, irview, model):
    options = input_options(draw_inputs(peer_session(model), 1, 128))
    anfora("run", model, *options, env={"SAVE_GRAPHS": "1", "SAVE_GRAPHS_DATA": "0"})
    plan = irview.json("mem", "ir")
    print(f"{model.stem}: arena {plan['arena_bytes']}, lower bound {plan['lower_bound_bytes']}")
    assert plan["arena_bytes"] <= 1.05 * plan["lower_bound_bytes"]
    assert plan["arena_bytes"] <= MOST_ARENA_BYTES.get(model.stem, float("inf"))


def test_bisect_finds_nothing(anfora, irview, model):
    options = input_options(draw_inputs(peer_session(model), 2, 37))
    anfora("run", model, *options, env={"SAVE_GRAPHS": "2"})
    found = irview.json("bisect", "ir")
    assert (found["device"], found["notes"]) == ("cpu", [])
