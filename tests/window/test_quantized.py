"""A quantised snapshot in the inspector, the colours, the text and the debugger."""

import re
from pathlib import Path

from conftest import FIXTURES
from debugger.test_quantized import POOL
from pixels import FLOAT32, HOTTEST, INT8

from .dumps import chain, write_stages
from .looks import shows
from .panes import INSPECTOR
from .test_debugging import ABOVE_THE_LEGEND, REPORT

QUANTIZED = (FIXTURES / "quantized.ir").read_text().partition("stage quantize\n")[2]
FLOAT = """graph @main(%x : f32[1, 2] = [0.3, -1.2]) {
  const %floats : f32[2, 3] = [0.012, -0.405, 5.08, 1.27, -2.54, 2.41]
  %product = MatMul(%x, %floats)
  %relu = Relu(%product)
  %sin = Sin(%relu)
  %result = Return(%sin)
}
"""


def test_inspector_shows_configs_and_leads_to_the_governor(read_window):
    window = read_window(write_stages(quantize=QUANTIZED))
    window.shows(INSPECTOR, "Platforms", "2 ×", "int8", "1 ×", "float32")
    window.shows(INSPECTOR, "Layerwise noise", "0.004", "%product MatMul")
    window.click_on(INSPECTOR, "%product MatMul", expect="quantize · %product MatMul")
    window.shows(INSPECTOR, "platform", "int8 on cpu", "it is a <product>")
    window.shows(INSPECTOR, "layerwise", "noise 0.004\ncosine 0.998")
    window.shows(INSPECTOR, "scale", "0.02", "offset", "100", "covers", "-2 to 3.1", "Config in2")
    window.shows(INSPECTOR, "symmetric, per channel on axis 1", "bits", "8, from -127 to 127")
    window.shows(INSPECTOR, "0.01 to 0.04 in 3 channels", "offset", "0", "covers", "-5.08 to 5.08")

    # Its link to the governor is in view once it is the first config's.
    moved = re.sub("in1 active", "in1 passive by %relu out", QUANTIZED)
    Path("ir/00_quantize_0000.ir").write_text(f"anfora-ir 1\nstage quantize\n{moved}")
    window.shows(INSPECTOR, "Config in1", "state", "passive")
    window.click_on(INSPECTOR, "out of %relu Relu", expect="quantize · %relu Relu")


def test_colors_are_offered_where_the_snapshot_states_them(read_window):
    window = read_window(write_stages(parse=chain(2), quantize=QUANTIZED))
    window.press("h", "h", "h", "h", "h", "h", "h")
    window.shows("irview", "Errors are against the stage before, and this stage has none.")
    window.press("bracketright", expect="quantize")
    window.press("h")
    window.wait(lambda: all(shows(window, color, ABOVE_THE_LEGEND) for color in (INT8, FLOAT32)))
    window.press("h")
    window.wait(lambda: shows(window, HOTTEST, ABOVE_THE_LEGEND))
    window.press("bracketleft", expect="parse")
    hint = "This snapshot states no noise. anfora quantize records it, from the stage quantize on."
    window.shows("irview", hint)


def test_text_with_thousands_of_scales(read_window):
    scales = [round(0.001 + i / 1e6, 6) for i in range(2048)]
    text = QUANTIZED.replace("scale [0.01, 0.02, 0.04]", f"scale {scales}")
    window = read_window(write_stages(quantize=text))
    window.press("3")
    line = next(line for line in window.lines("platform float32") if "config in2" in line)
    assert "scale [0.001, 0.001001, " in line and line.endswith(" more bytes")


def test_bisect_and_run_take_the_error_as_intended(read_window):
    window = read_window(write_stages(parse=FLOAT, quantize=QUANTIZED))
    window.press("ctrl+b")
    labels = window.shows(REPORT, "Only quantize changes the result")
    assert any("quantize adds an error, as intended: noise" in label for label in labels)
    window.press("bracketright", expect="quantize")
    window.search("Sin", expect="quantize · %sin Sin")
    window.press("ctrl+r")
    window.shows(INSPECTOR, "relative to parse, as intended")


def test_run_takes_a_tie_for_no_fault(read_window):
    scaled = (POOL.replace("y_scale: 0.1", f"y_scale: {scale}") for scale in (0.1000001, 0.11))
    window = read_window(write_stages(parse=POOL, cse=next(scaled), dce=next(scaled)))
    window.search("%y", expect="parse · %y IntegerAveragePool")
    window.press("Escape", "bracketright", expect="cse · %y IntegerAveragePool")
    window.press("ctrl+r")
    labels = window.shows(INSPECTOR, "relative to parse")
    assert float(labels[labels.index("relative to parse") - 1]) > 1e-3
    window.press("bracketright", expect="dce · %y IntegerAveragePool")
    window.press("ctrl+r")
    window.shows(INSPECTOR, "too far from cse")
