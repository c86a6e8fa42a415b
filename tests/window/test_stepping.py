"""Going from stage to stage, with the selection following."""

import random

import numpy as np
from pixels import ERROR, REMOVED

from .dumps import MINDSPORE, chain, write_stages
from .looks import (
    GRAPH_AREA,
    STAGES_AREA,
    rows_of,
    shows,
    wait_for_ring,
)


def test_keys_and_clicks_step_through_the_stages(irview, open_window, branch_dump):
    stages = [row["stage"] for row in irview.json("ls", branch_dump)["snapshots"]]
    window = open_window(branch_dump)
    window.press("bracketleft", expect=stages[0])
    for stage in stages[1:]:
        window.press("bracketright", expect=stage)
    window.press("bracketright", "Page_Up", expect=stages[-2])

    # The first count of removed nodes in the list is that of inline.
    window.click(100, window.wait(lambda: rows_of(window, ERROR, STAGES_AREA))[0], expect="inline")


def test_selection_stays_in_place_through_fusions(irview, open_window, resnet18_dump):
    def first_cnode(stage):
        (path,) = resnet18_dump.glob(f"*_{stage}_*.ir")
        node = irview.json("show", path)["graphs"][0]["nodes"][0]
        return f"%{node['id']} {node['op']}"

    def press_and_check(keys, expect):
        before = window.screenshot().crop(GRAPH_AREA)
        window.press(*keys, expect=expect)
        window.wait(lambda: not np.array_equal(window.screenshot().crop(GRAPH_AREA), before))
        wait_for_ring(
            window, lambda x, y, end: abs(x + end - left - right) <= 4 and abs(y - top) <= 1
        )

    stages = [row["stage"] for row in irview.json("ls", resnet18_dump)["snapshots"]]
    folded, fused = stages.index("fold_batchnorm"), stages.index("fuse_epilogue")
    conv, fused_conv = first_cnode("fold_batchnorm"), first_cnode("fuse_epilogue")
    window = open_window(resnet18_dump)
    window.select_first_node("parse", "%0")
    window.press("Down", "Down")
    window.wait(lambda: window.subject.endswith("BatchNormalization"))
    left, top, right = wait_for_ring(window, lambda left, top, right: top > 280)

    press_and_check(["bracketright"] * folded, f"fold_batchnorm · {conv}")
    press_and_check(["bracketright"] * (fused - folded), f"fuse_epilogue · {fused_conv}")
    press_and_check(["d"], f"{stages[fused - 1]} → fuse_epilogue · {fused_conv}")
    window.wait(lambda: shows(window, REMOVED))
    press_and_check(["d"] + ["bracketleft"] * (fused - folded), f"fold_batchnorm · {conv}")


def test_selection_returns_after_a_stage_without_it(open_window, branch_dump):
    window = open_window(branch_dump)
    window.press("bracketright")
    window.select_first_node("infer", "%x")
    window.press(*["Down"] * 4, "Right", "Down", expect="infer · %quotient @func")
    window.press("Right", "Down", "Down", expect="infer · %func.result Return")
    window.press("bracketright", expect="inline")
    window.press("d", expect="infer → inline · %func.result Return")
    window.press("d", expect="inline")
    window.press("bracketleft", expect="infer · %func.result Return")


def test_stepping_back_retraces_a_fusion(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    window.search("%7", "parse · %7 BatchNormalization")
    window.press("Escape", *["bracketright"] * 7)
    window.wait(lambda: window.subject.startswith("fold_batchnorm") and "Conv" in window.subject)
    window.press(*["bracketleft"] * 7, expect="parse · %7 BatchNormalization")


def test_the_selection_follows_mindspores_renumbering(open_window):
    window = open_window(MINDSPORE / "branch")
    window.press("bracketright", expect="type_inference")
    window.search("Div")
    window.press("Escape")
    window.wait(lambda: window.subject.endswith(" Div"))
    for key in ["bracketright", "b", "a", "bracketright", "d", "c", "s", "bracketright"]:
        window.press(key)
    window.wait(lambda: "→ validate" in window.subject and window.subject.endswith(" Div"))


def test_a_slow_load_can_be_cancelled(open_window):
    def look():
        return window.screenshot().crop(GRAPH_AREA)

    def darkness(pixels):
        return (pixels < 90).mean()

    # It is quick to read, and slow to lay out unfolded.
    chance, nodes = random.Random(0), []
    for i in range(1, 30_000):
        inputs = ", ".join(f"%{chance.randrange(max(0, i - 900), i)}" for _ in range(4))
        nodes.append(f"%{i} = Concat({inputs}) {{axis: 0}}\n")
    tangle = f"graph @tangle(%0) {{\n{''.join(nodes)}%r = Return(%1) }}"
    window = open_window(write_stages(parse=chain(3), tangle=tangle))
    before = look()
    window.press("e", "bracketright", "a", "s")
    window.wait(lambda: darkness(window.glance().crop(GRAPH_AREA)) > darkness(before) + 0.005)
    window.press("Escape", expect="parse")
    window.wait(lambda: np.array_equal(look(), before))

    # The Diff tab has gone with its bar. So has the ANF style, or this key would change nothing.
    window.press("a")
    window.wait(lambda: not np.array_equal(look(), before))
    window.select_first_node("parse", "%0")
