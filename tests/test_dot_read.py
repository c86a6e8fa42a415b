"""Opening .dot files: ours, MindSpore's, and any other directed graph."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from conftest import FIXTURES, ROOT
from test_dot import BRANCH, dot_shapes, draw, module_saying


@pytest.fixture
def show(irview):
    def run(text, name="graph.dot"):
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return irview.json("show", name)

    return run


def nodes_of(shown):
    return {node["id"]: node for graph in shown["graphs"] for node in graph["nodes"]}


def wiring(shown):
    return [(id, node["op"], node["inputs"]) for id, node in nodes_of(shown).items()]


def outline(shown, keys=("id", "op", "inputs")):
    graphs = [
        (
            graph["name"],
            graph.get("arena_bytes"),
            [parameter["id"] for parameter in graph["parameters"]],
            sorted(constant["id"] for constant in graph["constants"]),
            [[node[key] for key in keys] for node in graph["nodes"]],
        )
        for graph in shown["graphs"]
    ]
    return shown["entry"], shown["calls"], shown["failed_node"], graphs


EVERYTHING = ("id", "op", "inputs", "name", "type", "attributes", "scope", "source")


def check_twins(irview, ir, dot, keys=EVERYTHING):
    drawn = irview.json("show", dot)
    assert (drawn["producer"], drawn["warnings"]) == ("Anfora", [])
    assert outline(drawn, keys) == outline(irview.json("show", ir), keys)


def check_drawing(irview, text, keys=EVERYTHING):
    Path("module.dot").write_bytes(draw(text))
    check_twins(irview, "module.ir", "module.dot", keys)


def test_our_dumps_match_their_twins(irview, branch_dump):
    snapshots = sorted(branch_dump.glob("*.ir"))
    assert snapshots != []
    for snapshot in snapshots:
        check_twins(irview, snapshot, snapshot.with_suffix(".dot"))


@pytest.mark.parametrize("name", ["00_parse_0000", "19_execute_0001"])
def test_released_drawings_open(irview, name):
    check_twins(irview, FIXTURES / f"format-1/{name}.ir", FIXTURES / f"format-1-dot/{name}.dot")


def test_our_drawing_keeps_details(irview):
    check_drawing(irview, BRANCH)
    printed = irview("show", "module.dot").stdout
    assert "parameter %x(input) : f32[]" in printed
    assert "const %one : f32[] = 1.0" in printed
    assert 'const %unused(table) : f32[1000] = file "data/table.npy"' in printed


@pytest.mark.parametrize("shape", dot_shapes.SHAPES, ids=lambda shape: shape.__name__)
def test_stubs_and_continuations_are_joined(irview, shape):
    keys = ("id", "op", "inputs", "name", "attributes", "source")
    check_drawing(irview, shape(dot_shapes.SHAPES[shape]), keys)


def test_ids_that_labels_cut_are_whole(irview):
    text = re.sub(r"%(\w+)", lambda m: "%" + "long/" * 10 + m[1], dot_shapes.training(1000))
    check_drawing(irview, text, ("id", "op", "inputs"))


@pytest.mark.parametrize("data", [b'"a" \\n\\', b"</b>&amp;<", b"\x01\xff", "卷积".encode(), b""])
def test_our_users_text_comes_back(irview, data):
    check_drawing(irview, module_saying(data), ("id", "op", "inputs", "name", "attributes"))


def test_a_constant_whose_value_is_cut_off_can_be_compared(irview):
    name = "n" * 5000
    text = f"anfora-ir 1 graph @g() {{ const %c({name}) : f32[] = 1 %r = Return(%c) }}"
    Path("module.dot").write_bytes(draw(text))
    (constant,) = irview.json("show", "module.dot")["graphs"][0]["constants"]
    assert constant["value"] == "…"
    assert irview.json("diff", "module.dot", "module.dot")["changed"] == []


def test_failed_drawing(irview):
    check_drawing(irview, 'anfora-ir 1 error "no Foo" graph @g(%x) { %y = Foo(%x) failed }')
    assert irview.json("show", "module.dot")["error"] == "no Foo"


def test_drawing_that_dot_has_laid_out(irview):
    laid_out = subprocess.run(["dot"], input=draw(BRANCH), capture_output=True, check=True)
    Path("module.dot").write_bytes(laid_out.stdout)
    check_twins(irview, "module.ir", "module.dot")


def test_drawing_does_not_run(anfora):
    Path("module.dot").write_bytes(draw(BRANCH))
    assert "can't run" in anfora("run", "module.dot", status=2).stderr


def meaning(shown):
    """A digest for each CNode, of its op and of what its inputs mean. Literals are all alike."""
    found = Counter()
    for graph in shown["graphs"]:
        names = [parameter["name"] for parameter in graph["parameters"]]
        digests = {p["id"]: names.index(p["name"]) for p in graph["parameters"]}
        digests |= {constant["id"]: "literal" for constant in graph["constants"]}
        for node in graph["nodes"]:
            # The text names free variables ambiguously, and 2.x draws the entry without its name.
            op, *inputs = [
                name if name[0] == "@" and name[1:] != shown["entry"] else digests.get(name, "far")
                for name in (node["op"].lstrip("%"), *node["inputs"])
            ]
            digests[node["id"]] = (op if node["op"][0] in "%@" else node["op"], hash(tuple(inputs)))
            found[digests[node["id"]]] += 1
    return found


def check_mindspore_twins(irview, ir, dot):
    drawn = irview.json("show", dot)
    assert (drawn["producer"], drawn["warnings"]) == ("MindSpore", [])
    assert meaning(drawn) == meaning(irview.json("show", ir)), dot


DRAWN = FIXTURES / "mindspore" / "2.10.0" / "branch-drawn"


@pytest.mark.parametrize(
    ("ir", "dot"),
    [
        ("00_bootstrap_0000", "00_bootstrap_0001"),
        ("21_validate_0552", "21_validate_0553"),
        ("24_execute_0661", "ModelDigraph_0663"),
    ],
)
def test_mindspore_drawings_match_their_twins(irview, ir, dot):
    check_mindspore_twins(irview, DRAWN / f"{ir}.ir", DRAWN / f"{dot}.dot")


@pytest.mark.parametrize("start", ["\n", "// a note\n  "])
def test_a_mindspore_drawing_after_other_lines(irview, start):
    Path("a.dot").write_text(start + (DRAWN / "00_bootstrap_0001.dot").read_text())
    check_mindspore_twins(irview, DRAWN / "00_bootstrap_0000.ir", "a.dot")


def test_mindspore_corpus(irview, corpus):
    drawings = {path.read_bytes(): path for path in corpus.glob("mindspore*/**/*.dot")}
    assert drawings != {}
    for dot in drawings.values():
        stem, _, counter = dot.stem.rpartition("_")
        twin = dot.with_name(f"{stem}_{int(counter) - 2:04}.ir") if stem else None
        if twin is not None and twin.exists():
            check_mindspore_twins(irview, twin, dot)
        else:
            shown = irview.json("show", dot)
            assert (shown["producer"], shown["warnings"]) == ("MindSpore", [])
            assert {graph["nodes"][-1]["op"] for graph in shown["graphs"]} == {"Return"}


def mindspore_drawing(base):
    """f(x, w, x) returns a closure over x and one of its own CNodes. Nothing is escaped."""

    def cnode(name, n_ports):
        ports = "".join(f"<td port='{i}'>{i}</td>" for i in range(n_ports))
        table = f"<tr>{ports}</tr>\n<tr><td bgcolor='cornsilk'>CNode({name})</td></tr>"
        return f"label=<<table port='core'>\n{table}\n</table>>"

    def table(head, *rows):
        cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
        return f"label=<<table {head}>{cells}</table>>"

    def value(*rows):
        return table("port='core' bgcolor='lavender'", *rows)

    outer = [
        cnode("r", 2),
        value("Primitive", "Return", ""),
        'shape=oval,label="g"1[g]"',
        cnode("y", 3),
        value("PrimitivePy", "PrimFunc_Less", "instance name: lt<br/>", "pad (0, 1)<br/>n 2"),
        'shape=octagon,label="x"',
        value("ValueTuple", "(a > b<br/>&c<d)"),
        table("bgcolor='paleturquoise'", "parameters", "x", "w[2,3,]", "x"),
    ]
    inner = [cnode("s", 2), value("Primitive", "Return", ""), cnode("z", 2)]
    names = [f"node{base + i:#x}_0" for i in range(11)]
    shapes = [f"{name}[{look},]" for name, look in zip(names, outer + inner, strict=True)]
    edges = [(1, 0, 0), (2, 0, 1), (4, 3, 0), (5, 3, 1), (6, 3, 2), (9, 8, 0), (10, 8, 1)]
    edges += [(3, 10, 0), (5, 10, 1)]
    return "\n".join(
        [
            "digraph mindspore {\ncompound=true",
            *(f"subgraph cluster_{base:#x}{{", 'label="f[managed]"', *shapes[:8], "}"),
            *(f"subgraph cluster_{base + 1:#x}{{", 'label="g[managed]"', *shapes[8:], "}"),
            *(f"{names[tail]}->{names[head]}:{port}" for tail, head, port in edges),
            f"{names[2]}->{names[8]}[arrowhead=dot]\n}}\n",
        ]
    )


def test_mindspore_closure_with_unescaped_labels(show):
    shown = show(mindspore_drawing(0x1000))
    assert subprocess.run(["gc", "graph.dot"], capture_output=True).stderr != b""
    assert (shown["warnings"], shown["calls"]) == ([], [["f", 'g"1']])
    assert wiring(shown) == [
        ("0", "Less", ["para1", "c0"]),
        ("return", "Return", ['@g"1']),
        ('g"1:0', "%0", ["para1"]),
        ('g"1:return', "Return", ['g"1:0']),
    ]
    [outer, inner] = shown["graphs"]
    assert [p["name"] + p["type"] for p in outer["parameters"]] == ["x?", "w[2,3]", "x?"]
    assert outer["nodes"][0]["free_variables"][0]["candidates"] == ["para1", "para3"]
    assert outer["constants"][0]["value"] == "(a > b, &c<d)"
    assert outer["nodes"][0]["attributes"] == {"instance name": "lt", "n": 2, "pad": [0, 1]}
    assert [free["id"] for free in inner["nodes"][0]["free_variables"]] == ["0", "para1"]
    assert show(mindspore_drawing(0x7F00).replace("\n", " \r\n")) == shown


def test_make_dag(show):
    command = [sys.executable, ROOT / "bench" / "make_dag.py", "300", "train"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    shown = show(text, "graph.gv")
    expected = {name: (op, []) for name, op in re.findall(r'(n\d+) \[label="(\w+)_\d+"', text)}
    for tail, head in re.findall(r"(n\d+) -> (n\d+)", text):
        expected[head][1].append(tail)
    assert shown["producer"] == "Graphviz"
    assert {id: (op, inputs) for id, op, inputs in wiring(shown)} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("digraph { b [label=Relu] a -> b }", [("a", "a", []), ("b", "Relu", ["a"])]),
        ("digraph { a -> b -> a; a -> a }", [("b", "b", ["a"]), ("a", "a", ["b", "a"])]),
        ("digraph { a -> b; a -> b }", [("a", "a", []), ("b", "b", ["a", "a"])]),
        ("STRICT DiGraph { a -> b; a -> b }", [("a", "a", []), ("b", "b", ["a"])]),
        ("digraph { a b b -> c a -> c }", [("a", "a", []), ("b", "b", []), ("c", "c", ["b", "a"])]),
        (
            "digraph { a b a:out -> c:in10:n b -> c:in9 }",
            [("a", "a", []), ("b", "b", []), ("c", "c", ["b", "a"])],
        ),
        ("digraph { a -> b [style=invis] }", [("a", "a", []), ("b", "b", [])]),
        ('digraph { "%1" -> "%2" }', [("%1", "%1", []), ("%2", "%2", ["%1"])]),
        ('digraph { -1.5 -> "a" + " b" }', [("-1.5", "-1.5", []), ("a b", "a b", ["-1.5"])]),
        ('digraph { 14 [label="Add\\nalpha: 1"] }', [("14", "Add", [])]),
        ('digraph { a [label="layer_2"] }', [("a", "layer_2", [])]),
        ('digraph { a [label="\\N &lt;\\"x\\"&#62;"] }', [("a", 'a <"x">', [])]),
        ('digraph { a [shape=Mrecord label="{<f0> Mul\\|x | {<i> in}}"] }', [("a", "Mul|x", [])]),
        ('digraph { a [label="{Mul|x}"] }', [("a", "{Mul|x}", [])]),
        (
            "digraph { a [label=<<TABLE>\n<TR><TD><B>a&amp;b</B></TD><TD>c</TD></TR></TABLE>>] }",
            [("a", "a&b", [])],
        ),
        ('# 9 "x"\r\n/* { */ digraph { // }\r\n"卷\\\r\n积" }', [("卷积", "卷积", [])]),
        (b"digraph { charset=latin1; caf\xe9 }", [("café", "café", [])]),
        ("digraph { a }".encode("utf-16"), [("a", "a", [])]),
        ("digraph g { a } digraph g { a }", [("g:a", "a", []), ("g.2:a", "a", [])]),
        ("digraph anfora { a } digraph mindspore {}", [("anfora:a", "a", [])]),
        ("digraph {}", []),
    ],
)
def test_any_digraph(show, text, expected):
    shown = show(text)
    assert (wiring(shown), shown["warnings"]) == (expected, [])


def test_scopes_labels_and_lines(show):
    nodes = nodes_of(
        show("""digraph {
          subgraph cluster_0 { label="Net"; a [label="Conv\\n(1, 3)"]
            subgraph cluster_block { { rank=same; b } } }
          c
          a -> c [label=data]; b -> c }""")
    )
    assert [(n["scope"], n["line"], n["attributes"]) for n in nodes.values()] == [
        ("Net", 2, {"label": ["Conv", "(1, 3)"]}),
        ("Net/block", 3, {}),
        ("", 4, {"edges": ["data", ""]}),
    ]


@pytest.mark.parametrize(
    ("text", "ids", "warning"),
    [
        ('digraph {\na -> b\nsubgraph s { c; d [label="x', "abc", "graph.dot:3: the file ends"),
        ("digraph { a; b -> ", "a", "graph.dot:1: the file ends"),
        ("digraph { a; /* b", "a", "graph.dot:1: the file ends"),
        ("digraph { a }\ndigraph h", "a", "graph.dot:2: the file ends"),
        ("digraph { a }\n\nb -> c }", "a", "graph.dot:3: what follows the graph"),
        ("digraph { a }\0\0", "a", "graph.dot:1: the file is read no further"),
        ('digraph { a [label="\n"]\n1b }', "a1b", "graph.dot:3: syntax ambiguity"),
        (b"digraph { \xe9 }", "é", "graph.dot: some text is not UTF-8"),
    ],
)
def test_warnings(show, text, ids, warning):
    shown = show(text)
    assert list(nodes_of(shown)) == list(ids)
    assert [message[: len(warning)] for message in shown["warnings"]] == [warning]


def many(pattern, count):
    return "".join(pattern.format(i) for i in range(count))


REFUSALS = {
    "1: expected 'digraph {'": "",
    "2: expected 'digraph {'": "\n<html>",
    "2: this graph is undirected": "\nstrict graph { a -- b }",
    "3: Graphviz can't read this: syntax error near '--'": "digraph {\na\nb -- c\n}",
    "1: Graphviz can't read this: syntax error": "digraph { a [x=1 "
    + "%s" * 9
    + "y" * 5000
    + "] }",
    "1: subgraphs nest deeper than the limit of 100": "digraph " + "{" * 100_000,
    "1: this string is longer than the limit": 'digraph { a [label="' + "x" * 2**21 + '"] }',
    "1: this string is joined from more": "digraph { " + '"a" + ' * 2000 + '"a" }',
    "1: this statement chains more than 2000": "digraph { " + many("n{} -> ", 2001) + "z }",
    "1: the arrows between groups": "digraph { subgraph s {" + many("n{} ", 2000) + "} "
    "subgraph s {} -> subgraph s {} }",
    " the defaults for nodes": "digraph { node [label="
    + "x" * 2**19
    + "] "
    + many("n{} ", 999)
    + "}",
    "1: the file has more than the limit of 256": "digraph { " + many("a [k{}=1] ", 300) + "}",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(irview, message):
    Path("bad.dot").write_text(REFUSALS[message])
    [line] = irview("show", "bad.dot", status=2).stderr.splitlines()
    assert f"bad.dot:{message}" in line


def test_what_is_just_within_the_limits(show):
    chain = "node [label=Op] " + many("n{} -> ", 2000) + "z"
    shown = show(f'digraph {"{" * 100} {chain}; {"w" * 5000} [label="{"x" * 2**20}"] {"}" * 100}')
    assert (len(nodes_of(shown)), shown["warnings"]) == (2002, [])
