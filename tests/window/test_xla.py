"""The window on one of XLA's dumps."""

import os
from pathlib import Path

from conftest import ROOT

from .panes import INSPECTOR, MEMORY


def test_source_is_shown_unless_edited_since_the_dump(read_window):
    lines = ["HloModule m", "ENTRY e {", "x = f32[] parameter(0)"]
    for name, operand, op, time in ("kept", "x", "negate", 1000), ("edited", "kept", "tanh", 3000):
        source = Path(f"{name}.py").absolute()
        source.write_text(f"y = {name}(x)\n")
        os.utime(source, (time, time))
        place = f'source_file="{source}" source_line=1'
        lines.append(f"{name} = f32[] {op}({operand}), metadata={{{place}}}")
    Path("f.hlo").write_text("\n".join([*lines, "}\n"]))
    os.utime("f.hlo", (2000, 2000))
    window = read_window(Path("f.hlo"))
    window.click_on(INSPECTOR, "negate")
    window.shows(INSPECTOR, "as the file is now")
    window.read(
        INSPECTOR, lambda pane: (view := pane.find("Source lines")) and view.text == "1▸y = kept(x)"
    )
    window.click_on(INSPECTOR, "%edited tanh")
    window.read(
        INSPECTOR,
        lambda pane: (
            any(label.endswith("edited.py:1") for label in pane.labels)
            and not pane.find("Source lines")
        ),
    )


def test_memory_has_parameters_and_regions(read_window):
    window = read_window(ROOT / "tests" / "xla" / "tiny")
    window.press("3")
    window.rest()
    window.press("4")
    window.click_on(MEMORY, "Go to after_optimizations", expect="after_optimizations")
    window.shows(MEMORY, "60% · (parameters)")
    window.read(MEMORY, lambda pane: any("temporaries 128" in label for label in pane.labels))
    window.press("Right")
    window.wait(lambda: " · %w.1" in window.subject)
