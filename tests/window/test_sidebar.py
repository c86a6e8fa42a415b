"""The list of stages, and the tree of graphs."""

from pathlib import Path

from x_screen import HEIGHT

from .dumps import chain, fan_of_calls, write_stages
from .panes import GRAPHS, STAGES


def test_stages_are_counted_filtered_and_hidden(read_window):
    longer = chain(3)
    window = read_window(write_stages(parse=chain(2), infer=chain(2), grow=longer, cse=longer))
    window.shows(STAGES, "Compilation 0", "parse", "3 nodes", "infer", "grow", "+1")
    window.click_on(STAGES, "Hide unchanged stages")
    window.shows(STAGES, "3 nodes", "grow")
    window.press("bracketright", expect="grow")

    # New files join the list, which keeps its filter and its selection.
    Path("ir/04_dce_0004.ir").write_text(f"anfora-ir 1\nstage dce\n{chain(1)}")
    Path("ir/05_bad_0005.ir").write_text("anfora-ir 1\nstage bad\ngraph ? }")
    assert "infer" not in window.shows(STAGES, "bad", "unreadable")
    window.press("bracketright", expect="dce")

    window.press("ctrl+k")
    window.type("GRO")
    window.press("Return", expect="grow")
    assert "parse" not in window.shows(STAGES, "Compilation 0", "grow")
    window.press("ctrl+k", "Escape")
    window.shows(STAGES, "Compilation 0", "parse")
    window.click_on(STAGES, "dce", expect="dce")
    window.click_on(STAGES, "parse", button=3)
    window.shows(STAGES, "Compare With This Stage")
    window.press("Return", expect="parse → dce")


def test_tree_follows_calls_and_the_selection(read_window):
    window = read_window(
        write_stages(
            parse="graph @main(%x : f32[]) { %a = @ping(%x) %r = Return(%a) }\n"
            "graph @ping(%y) { %b = @pong(%y) %s = Return(%b) }\n"
            "graph @pong(%z) { %c = @ping(%z) %d = Neg(%c) %t = Return(%d) }\n"
            'graph @"<b>&"(%w) { %u = Return(%w) }\n'
        )
    )
    window.shows(GRAPHS, "main", "2", "ping", "2", "<b>&", "no caller", "1")
    window.click_on(GRAPHS, "ping", expect="parse · %y")
    window.shows(GRAPHS, "Called by", "%a in @main", "%c in @pong")
    window.click_on(GRAPHS, "%c in @pong", expect="parse · %c @ping")
    window.shows(GRAPHS, "ping", "2", "pong", "3")
    window.click_on(GRAPHS, "pong")
    window.press("Right")
    window.shows(GRAPHS, "pong", "3", "ping", "recursive")


def test_lists_scroll_while_their_rows_are_replaced(open_window):
    window = open_window(
        write_stages(s0=fan_of_calls(60), s1=fan_of_calls(25), s2=fan_of_calls(70))
    )
    window.xdotool("mousemove", 100, HEIGHT - 100)
    for key, stage in [
        ("bracketright", "s1"),
        ("bracketright", "s2"),
        ("bracketleft", "s1"),
        ("bracketleft", "s0"),
    ]:
        window.xdotool(
            "key",
            "--delay",
            0,
            key,
            *"click --repeat 6 --delay 2 5 click --repeat 6 --delay 2 4".split() * 4,
        )
        window.expect(stage)


def test_a_long_tree_jumps_and_scrolls_between_two_frames(open_window):
    window = open_window(write_stages(parse=fan_of_calls(700)))
    window.click(100, HEIGHT - 143, expect="parse · %y0")
    window.xdotool("mousemove", 100, HEIGHT - 143)
    with window.held_up():
        window.press("End", "Home")
        window.xdotool("click", "--repeat", 2, "--delay", 1, 5)
    window.expect("parse · %x")


def test_tree_shows_the_selected_graph_above_its_callers(read_window):
    window = read_window(write_stages(parse=fan_of_calls(12)))
    window.search("%r9", "parse · %r9 Return")
    _, top, _, height = window.place_of(GRAPHS, "g9")
    _, callers_top, _, _ = window.place_of(GRAPHS, "Called by")
    assert HEIGHT - 200 < top < top + height < callers_top
    assert callers_top > HEIGHT - 70  # one caller takes no more room than it needs


def test_a_tree_that_is_scrolled_far_keeps_no_rows_of_the_stage_before(read_window):
    window = read_window(write_stages(many=fan_of_calls(300), few=fan_of_calls(20)))
    window.search("%r299", "many · %r299 Return")
    window.press("Escape", "bracketright", expect="few")
    labels = window.read(GRAPHS, lambda tree: "g19" in (labels := tree.labels) and labels)
    assert {label for label in labels if label.startswith("g")} <= {f"g{i}" for i in range(20)}


def test_stages_that_are_scrolled_far_are_filtered(read_window):
    names = [f"{'kept' if i < 5 else 'other'}{i}" for i in range(230)]
    window = read_window(write_stages(**dict.fromkeys(names, chain(1))))
    window.click(100, 145)
    window.press("End", expect="other229")
    window.press("ctrl+k")
    window.type("kept")
    window.press("Return", expect="kept0")
    labels = window.shows(STAGES, "kept0")
    assert [label for label in labels if label in names] == names[:5]
