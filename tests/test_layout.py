"""Our drawings' crossings against dot's, as bench/layout_crossings.py counts them."""

import random
import subprocess
import sys
from pathlib import Path

import layout_crossings as bench
import pytest
from conftest import BUILD, ROOT


@pytest.fixture
def compare(tmp_path):
    """Checks the limit, and returns our count."""

    def count(snapshot):
        nodes, edges = bench.render(str(snapshot), tmp_path, str(BUILD / "tools" / "irview"))
        assert edges
        ours = bench.count_crossings(bench.our_routes(edges))
        theirs = bench.count_crossings(bench.dot_routes(nodes, edges, timeout=300))
        assert ours <= bench.FACTOR * theirs + bench.ALLOWANCE
        return ours

    return count


@pytest.mark.parametrize(
    ("routes", "count"),
    [
        ([[(0, 0), (90, 90)], [(90, 0), (0, 90)]], 1),
        ([[(0, 0), (5, 5), (10, 10)], [(10, 0), (5, 5), (0, 10)]], 1),  # at a corner
        ([[(5, 0), (5, 200)], [(0, 0), (10, 100), (0, 200)]], 2),
        ([[(5, 0), (5, 200)], [(5, 0), (5, 100), (50, 200)]], 0),  # out of a shared lane
        ([[(5, 0), (5, 99)], [(5, 0), (5, 50), (20, 99)], [(0, 10), (30, 20)]], 2),
    ],
)
def test_the_counter(routes, count):
    assert bench.count_crossings(routes) == count


def test_dot_is_counted_too(compare):
    """Three boxes that each feed three others can't be drawn in two ranks with fewer than 9."""
    Path("k33.dot").write_text("digraph { {a b c} -> {d e f} }")
    assert compare("k33.dot") == 9
    nodes = [{"id": name, "width": 60, "height": 20} for name in "abcdef"]
    edges = [{"from": source, "to": target} for source in "abc" for target in "def"]
    assert bench.count_crossings(bench.dot_routes(nodes, edges, timeout=300)) == 9


def test_our_own_dumps_have_none(compare, branch_dump, resnet18_dump):
    for dump in (branch_dump, resnet18_dump):
        for stage in ("parse", "inline", "execute"):
            assert compare(*dump.glob(f"*_{stage}_*.ir")) == 0


@pytest.mark.parametrize("row", [5, 11, 27])
def test_lenet_training(compare, corpus, row):
    compare(f"{corpus / 'mindspore' / 'nolzhou__LeNet'}:{row}")


@pytest.mark.parametrize("kind", ["infer", "train"])
def test_generated_networks(compare, kind):
    command = [sys.executable, ROOT / "bench" / "make_dag.py", "600", kind]
    Path("network.dot").write_bytes(subprocess.check_output(command))
    compare("network.dot")


@pytest.mark.parametrize("seed", range(3))
def test_random_graphs(compare, seed):
    chance = random.Random(seed)
    targets = [*range(1, 120), *range(1, 120, 2)]
    edges = [f"n{chance.randrange(max(0, i - 15), i)} -> n{i};" for i in targets]
    Path("random.dot").write_text("\n".join(["digraph {", *edges, "}"]))
    assert compare("random.dot") > 0
