"""Measure the text parsers against Graphviz's gc: scripts/bench parse_speed [FILE]...

Times `irview ls` on a generated training graph in each format, and on each FILE, taking turns with
gc on the same graph as a .dot. The aim is ten times gc's bytes per second, in at most three times
the file's size of memory. A FILE is only shown, as starting the program may outweigh it. Opening
one snapshot of a folder must not cost parsing the others.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import make_dag

LEAST_SPEEDUP = 10
MOST_MEMORY = 3
FOLDER_STAGES = 100
LAYERS = "/home/user/venv/lib/python3.11/site-packages/mindspore/nn/layer"

# A child's peak memory counts that of its parent, so a small process starts it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class Node:
    number: int
    kind: str
    inputs: list["Node"] = field(default_factory=list)

    @property
    def scope(self) -> str:
        return f"Net/stage{self.number // 400}/block{self.number // 16}"

    @property
    def shape(self) -> str:
        return f"32, {64 * (1 + self.number // 400 % 16)}, 56, 56"

    @property
    def calls(self) -> list[tuple[str, int, str]]:
        """File, line and code, outermost first."""
        return [
            ("/home/user/train.py", 41, "loss = self.loss(self.net(image), label)"),
            ("/home/user/net.py", 20 + self.number // 400 % 50, "x = self.stage(x)"),
            (f"{LAYERS}/{self.kind}.py", 100 + self.number % 7, f"y = self.{self.kind}(x)"),
        ]


def build(size: int) -> tuple[list[Node], list[Node]]:
    """The parameters and the other nodes."""
    labels, edges = make_dag.build(size, train=True)
    nodes = [Node(number, label) for number, label in enumerate(labels)]
    for source, target in edges:
        nodes[target].inputs.append(nodes[source])
    return [node for node in nodes if not node.inputs], [node for node in nodes if node.inputs]


def mindspore_ir(parameters: list[Node], nodes: list[Node]) -> Iterator[str]:
    """As MindSpore 2 writes it, with an id of its own among each node's attributes."""
    names = {node.number: f"%para{i}_w{i}" for i, node in enumerate(parameters, start=1)}
    yield f"# IR entry: @net_1\n# Total subgraphs: 1\n\n# Total params: {len(names)}\n# Params:"
    for node in parameters:
        yield (
            f"{names[node.number]}: <Ref[Tensor[Float32]], ({node.shape}), "
            f"ref_key={node.scope}.w{node.number}, is_parameter>  :  has_default"
        )
    yield "\nsubgraph attr:\ntraining: 1\nsubgraph instance: net_1 : 0x5613c66be720"
    yield "subgraph @net_1() {"
    for i, node in enumerate(nodes):
        names[node.number] = f"%{i}"
        args = ", ".join(names[source.number] for source in node.inputs)
        types = ", ".join(f"<Tensor[Float32], ({source.shape})>" for source in node.inputs)
        attrs = 'input_names: [x, w], output_names: [output], format: "NCHW"'
        if "conv" in node.kind:
            attrs += ", kernel_size: (3, 3), stride: (1, 1, 1, 1), pad_mode: I64(1), group: I64(1)"
        yield (
            f"  %{i}(CNode_{node.number}) = PrimFunc_{node.kind.title()}({args}, I64({i % 4})) "
            f'primitive_attrs: {{{attrs}}} cnode_primal_attrs: {{unique_id: "{node.number}"}}\n'
            f"      : ({types}, <Int64, NoShape>) -> (<Tensor[Float32], ({node.shape})>)\n"
            f"      # Fullname with scope: (Default/{node.scope}/{node.kind.title()}-op{i % 16})"
        )
        for file, line, code in node.calls:
            yield f"      # In file {file}:{line}, 8~{8 + len(code)}/        {code}/"
    yield f"  Return(%{len(nodes) - 1})\n      : (<Tensor[Float32], ({nodes[-1].shape})>)\n}}"


def mindspore_dat(parameters: list[Node], nodes: list[Node]) -> Iterator[str]:
    """As MindSpore 1.6 writes it."""
    names = {node.number: f"%para{i}" for i, node in enumerate(parameters, start=1)}
    yield "# [No.1] net.1\nfuncgraph fg_1("
    for i, node in enumerate(parameters):
        yield (
            f"        {', ' if i else ''}{names[node.number]} : Ref[Tensor(F32)][{node.shape}]"
            f"    # {node.scope.replace('/', '.')}.w{node.number}"
        )
    yield "    ) {"
    for i, node in enumerate(nodes, start=1):
        names[node.number] = f"%{i}"
        args = ", ".join(names[source.number] for source in node.inputs)
        types = ", ".join(f"Tensor(F32)[{source.shape}]" for source in node.inputs)
        attrs = 'input_names=["x", "w"], output_names=["output"], format="NCHW"'
        if "conv" in node.kind:
            attrs += ", kernel_size=(I64(3), I64(3)), pad_mode=I64(1), group=I64(1)"
        file, line, code = node.calls[-1]
        yield (
            f"    %{i} : Tensor(F32)[{node.shape}] = PrimitivePy::{node.kind.title()}"
            f"{{prim_type=1}}[{attrs}]({args})    #({types}) #scope: Default/{node.scope}\n"
            f"      # In file {file}({line})/        {code}/#[CNode]{node.number}"
        )
    yield f"    Primitive::Return{{prim_type=1}}(%{len(nodes)})    #(Undefined) #scope: Default"
    yield "}\n\n\n# num of total function graphs: 1"


def hlo_text(parameters: list[Node], nodes: list[Node]) -> Iterator[str]:
    """As JAX has XLA write it, with a stack frame for each distinct chain of calls."""
    frames: dict[tuple[str, int, int], int] = {}
    innermost = {}
    for node in nodes:
        parent = 0
        for file, line, _ in node.calls:
            parent = frames.setdefault((file, line, parent), len(frames) + 1)
        innermost[node.number] = parent
    files = list(dict.fromkeys(file for file, _, _ in frames))
    yield "HloModule jit_step\n\nFileNames"
    yield from (f'{i} "{file}"' for i, file in enumerate(files, start=1))
    yield '\nFunctionNames\n1 "step"\n\nFileLocations'
    for (file, line, _), i in frames.items():
        yield f"{i} {{file_name_id={files.index(file) + 1} function_name_id=1 line={line}}}"
    yield "\nStackFrames"
    for (_, _, parent), i in frames.items():
        yield f"{i} {{file_location_id={i} parent_frame_id={parent + 1}}}"

    def define(node: Node) -> str:
        return f"%{node.kind}.{node.number} = f32[{node.shape.replace(' ', '')}]{{3,2,1,0}}"

    yield "\nENTRY %main {"
    for i, node in enumerate(parameters):
        yield f'  {define(node)} parameter({i}), metadata={{op_name="w{node.number}"}}'
    for node in nodes:
        args = ", ".join(f"%{source.kind}.{source.number}" for source in node.inputs)
        op = f"add({args})" if len(node.inputs) == 2 else f"tanh({args})"
        if "conv" in node.kind:
            op = f"convolution({args}), window={{size=3x3 pad=1_1x1_1}}, dim_labels=bf01_oi01->bf01"
        yield (
            f"  {'ROOT ' if node is nodes[-1] else ''}{define(node)} {op}, metadata={{op_name="
            f'"jit(step)/jvp({node.scope})/{node.kind}" stack_frame_id={innermost[node.number]}}}'
        )
    yield "}"


def anfora_ir(parameters: list[Node], nodes: list[Node]) -> Iterator[str]:
    """For anfora to type and write again, as it dumps a Python model."""
    yield "anfora-ir 1\ngraph @net("
    yield ", ".join(f"%{node.number}(w{node.number}) : f32[64,64,3,3]" for node in parameters)
    yield ") {"
    for node in nodes:
        args = ", ".join(f"%{source.number}" for source in node.inputs)
        op = f"Add({args})" if len(node.inputs) == 2 else f"Relu({args})"
        if "conv" in node.kind:
            op = f"Conv({args}) {{pads: [1, 1, 1, 1]}}"
        yield f'%{node.number}({node.kind}) = {op} scope "{node.scope}"'
        for file, line, code in reversed(node.calls):
            yield f'at "{file}":{line} "{code}"'
    yield f"%r = Return(%{nodes[-1].number}) }}"


def write(path: Path, lines: Iterator[str]) -> Path:
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


@dataclass
class Job:
    """A command, and a word that its output must have."""

    name: str
    command: list[str | Path]
    size: int
    expected: str
    times: list[float] = field(default_factory=list)
    peak: int = 0

    def run(self) -> None:
        command = [sys.executable, "-S", "-c", LAUNCHER, *self.command]
        *output, seconds, peak = subprocess.check_output(command, text=True).split()
        if self.expected not in output:
            sys.exit(f"{self.name}: the output lacks '{self.expected}'")
        self.times.append(float(seconds))
        self.peak = max(self.peak, int(peak))

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


def parsing(name: str, path: Path, n_nodes: int | None = None) -> Job:
    if n_nodes is None:
        shown = json.loads(subprocess.check_output(["irview", "show", "--json", path]))
        n_nodes = sum(len(graph["nodes"]) for graph in shown["graphs"])
    return Job(name, ["irview", "ls", path], path.stat().st_size, str(n_nodes))


def opening(folder: Path, large: Path) -> Job:
    """Of a small first stage, beside many large ones."""
    folder.mkdir()
    parameters, nodes = build(100)
    write(folder / "00_parse_0000.ir", mindspore_ir(parameters, nodes))
    for stage in range(1, FOLDER_STAGES):
        os.link(large, folder / f"{stage:02}_optimize_{stage:04}.ir")
    return Job("folder", ["irview", "show", f"{folder}:0"], 0, str(len(nodes) + 1))


def prepare(folder: Path, size: int) -> tuple[Job, list[Job], Job]:
    parameters, nodes = build(size)
    dot = folder / "graph.dot"
    dot.write_bytes(
        subprocess.check_output([sys.executable, make_dag.__file__, str(size), "train"])
    )
    modern = write(folder / "mindspore.ir", mindspore_ir(parameters, nodes))
    funcgraph = write(folder / "mindspore.dat", mindspore_dat(parameters, nodes))
    untyped, own = write(folder / "net.ir", anfora_ir(parameters, nodes)), folder / "anfora.ir"
    subprocess.run(["anfora", "opt", untyped, "--passes", "infer", "-o", own], check=True)

    files = {
        "MindSpore 2 .ir": modern,
        "MindSpore 1 .dat": funcgraph,
        "Anfora .ir": own,
        "XLA HLO text": write(folder / "module.txt", hlo_text(parameters, nodes)),
    }
    return (
        Job("gc", ["gc", dot], dot.stat().st_size, str(len(parameters) + len(nodes))),
        [parsing(name, path, len(nodes) + 1) for name, path in files.items()],
        opening(folder / "ir", modern),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        gc, jobs, folder_job = prepare(Path(folder), options.nodes)
        given = [parsing(path.name, path) for path in options.files]
        for _ in range(options.rounds):
            for job in (gc, *jobs, *given, folder_job):
                job.run()

    print(f"{'':32} {'MB':>7} {'MB/s':>7} {'x gc':>7} {'memory':>8}")
    falls_short = folder_job.seconds > jobs[0].seconds
    for job in (gc, *jobs, *given):
        rate, memory = job.size / job.seconds, job.peak / job.size
        speedup = rate / (gc.size / gc.seconds)
        print(
            f"{job.name:32} {job.size / 1e6:7.1f} {rate / 1e6:7.1f} {speedup:7.1f} {memory:7.2f}x"
        )
        falls_short |= job in jobs and (speedup < LEAST_SPEEDUP or memory > MOST_MEMORY)
    print(
        f"The first of {FOLDER_STAGES} snapshots opens in {folder_job.seconds * 1e3:.0f} ms; "
        f"each of the others takes {jobs[0].seconds * 1e3:.0f} ms to parse."
    )
    sys.exit(falls_short)


if __name__ == "__main__":
    main()
