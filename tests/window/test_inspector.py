"""The inspector."""

from pathlib import Path

from .dumps import write_stages
from .panes import INSPECTOR


def test_inspector_links_and_shows_source_and_history(read_window, branch_dump):
    source = ["# <b>"] * 11 + ["a = x - 1", "b = a + y", "if edited_since:"]
    Path("branch.py").write_text("\n".join(source))
    window = read_window(branch_dump)
    window.shows(INSPECTOR, "Ops", "4 ×", "Return")
    window.click_on(INSPECTOR, "Add", expect="parse · %b Add")
    window.shows(INSPECTOR, "Inputs", "0", "Add", "1", "%a Sub")
    window.read(
        INSPECTOR,
        lambda pane: (
            (view := pane.find("Source lines")) and "12 a = x - 1\n13▸b = a + y" in view.text
        ),
    )

    # The file no longer has the line that was recorded.
    window.click_on(INSPECTOR, "%nonzero Cast", expect="parse · %nonzero Cast")
    window.shows(INSPECTOR, "branch.py:14", "if b:", "Attributes", "to", '"bool"')
    window.click_on(INSPECTOR, "%b Add")
    window.click_on(INSPECTOR, "%a Sub", expect="parse · %a Sub")
    window.click_on(INSPECTOR, "%one")
    window.shows(INSPECTOR, "Value", "1.0")
    window.click_on(INSPECTOR, "%a Sub", expect="parse · %a Sub")
    window.shows(INSPECTOR, "History", "parse", "%a from the start")
    window.click_on(INSPECTOR, "memory_alloc")
    window.wait(lambda: window.subject.startswith("memory_alloc · %"))


def test_inspector_folds_long_sections(read_window):
    users = "".join(f"%u{i} = Neg(%x)\n" for i in range(30))
    window = read_window(write_stages(parse=f"graph @f(%x : f32[]) {{\n{users}%r = Return(%u0) }}"))
    window.click_on(INSPECTOR, "Neg")
    window.click_on(INSPECTOR, "%x", expect="parse · %x")
    assert "%u8 Neg" not in window.shows(INSPECTOR, "%u7 Neg", "Show 22 more")
    window.click_on(INSPECTOR, "Show 22 more")
    window.shows(INSPECTOR, "%u29 Neg")


def test_inspector_shows_a_generated_kernel(read_window):
    graph = "graph @f(%x : f32[4]) arena 0 {\n%y = Neg(%x) : f32[4] result kernel cuda-map-1f\n"
    dump = Path(write_stages(execute=graph + "%r = Return(%y) }"))
    (dump / "kernels").mkdir()
    (dump / "kernels/cuda-map-1f.cu").write_text("struct Args;\nfloat\ncompute () { <b> }\n")
    window = read_window(dump)
    window.click_on(INSPECTOR, "Neg")
    window.read(
        INSPECTOR,
        lambda pane: (
            (view := pane.find("Source lines")) and view.text == "2 float\n3 compute () { <b> }"
        ),
    )
