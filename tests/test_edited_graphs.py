"""Nodes that no pass makes, and no tuned kernel serves, run as the interpreter runs them."""

from pathlib import Path

import numpy as np
import pytest

NHWC = '%n = ToLayout(%image) {layout: "nhwc"}'
PLAIN = '%f = Cast(%z) {to: "f32"} %y = ToLayout(%f) {layout: "plain"}'
BYTES = """const %w : i8[2,2,1,1] = [1, 2, -1, 3]
    const %s : f32[] = 0.5
    const %e : u8[] = 2"""
SQUARED = '(%b, %w, %s, none, none, none, %e) {x_scale: 1, activation: "Pow"}'
WEIGHTS = np.array([[1, 2], [-1, 3]])


def mix(image):
    return np.einsum("oc,nchw->nohw", WEIGHTS, image)


def pool(image):
    return image.reshape(2, 2, 2, 2, 3, 2).max((3, 5))


CASES = {
    "f16 conv": (
        f"""const %w : f16[2,2,1,1] = [1, 2, -1, 3]
        {NHWC} %h = Cast(%n) {{to: "f16"}} %z = Conv(%h, %w) {PLAIN}""",
        mix,
    ),
    "f64 conv with an addend": (
        f"""const %w : f64[2,2,1,1] = [1, 2, -1, 3]
        {NHWC} %d = Cast(%n) {{to: "f64"}} %z = FusedConv(%d, %w, none, %d) {PLAIN}""",
        lambda image: mix(image) + image,
    ),
    "f64 pool": (
        f"""{NHWC} %d = Cast(%n) {{to: "f64"}}
        %z = MaxPool(%d) {{kernel_shape: [2, 2], strides: [2, 2]}} {PLAIN}""",
        pool,
    ),
    "byte exponent": (
        f'{BYTES} %b = Cast(%image) {{to: "u8"}} %y = IntegerConv{SQUARED}',
        lambda image: (mix(image) / 2) ** 2,
    ),
    "byte exponent in NHWC": (
        f"""{BYTES} {NHWC} %b = Cast(%n) {{to: "u8"}} %z = IntegerConv{SQUARED} {PLAIN}""",
        lambda image: (mix(image) / 2) ** 2,
    ),
}


@pytest.mark.parametrize("options", [[], ["-O0"]])
@pytest.mark.parametrize("case", CASES)
def test_an_unusual_dtype(anfora, case, options):
    nodes, reference = CASES[case]
    image = np.random.default_rng(0).integers(0, 20, (2, 2, 4, 6)).astype(np.float32)
    np.save("image.npy", image)
    Path("a.ir").write_text(
        f"anfora-ir 1\ngraph @main(%image : f32[2,2,4,6]) {{\n{nodes}\n%r = Return(%y)\n}}\n"
    )
    anfora("run", "a.ir", "--input", "image=image.npy", "--out", ".", *options)
    np.testing.assert_array_equal(np.load("output_0.npy"), reference(image))
