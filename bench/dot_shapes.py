"""Modules, as .ir text, of the shapes that are hard on dot. tests/test_dot.py draws them too."""

import itertools
from collections.abc import Callable

import make_dag

TYPE = "f32[1,64,56,56]"


class Module:
    """Writes graphs one after another. The text parses, but is not meant to run."""

    def __init__(self) -> None:
        self.lines = ["anfora-ir 1"]
        self.ids = (f"%{k}" for k in itertools.count())

    def graph(self, name: str, n_parameters: int = 1) -> list[str]:
        parameters = list(itertools.islice(self.ids, n_parameters))
        declared = ", ".join(f"{p}(weight{k}) : {TYPE}" for k, p in enumerate(parameters))
        self.lines.append(f"graph @{name}({declared}) {{")
        return parameters

    def constant(self, name: str) -> str:
        node = next(self.ids)
        self.lines.append(f'  const {node}({name}) : {TYPE} = file "{name}.npy"')
        return node

    def apply(self, applied: str, *args: str, attributes: str = "") -> str:
        node = next(self.ids)
        source = f'at "model.py":{len(self.lines)} "y = layer(x)"'
        call = f"{applied}({', '.join(args)}) {attributes}"
        self.lines.append(f"  {node} = {call} : {TYPE} {source}")
        return node

    def end(self, *results: str) -> str:
        """Closes the graph, and returns the text so far."""
        self.apply("Return", *results)
        self.lines.append("}")
        return "\n".join(self.lines) + "\n"


def training(size: int) -> str:
    """The smallest training graph of make_dag.py that has `size` CNodes."""
    for n_nodes in itertools.count(size, 10):
        labels, edges = make_dag.build(n_nodes, train=True)
        leaves = [k for k, label in enumerate(labels) if label in ("input", "param")]
        if len(labels) - len(leaves) >= size:
            break
    sources: dict[int, list[int]] = {}
    for source, target in edges:
        sources.setdefault(target, []).append(source)
    module = Module()
    values = dict(zip(leaves, module.graph("main", len(leaves)), strict=True))
    ops = {"conv": "Conv", "relu": "Relu", "loss": "Relu", "add": "Add", "accum": "Add"}
    for k, inputs in sorted(sources.items()):
        values[k] = module.apply(ops.get(labels[k], "Mul"), *(values[i] for i in inputs))
    return module.end(*(values[k] for k, label in enumerate(labels) if label == "dw"))


def residual(size: int) -> str:
    """As from an ONNX file: attributes, and many constants with long names."""
    module = Module()
    [x] = module.graph("main")
    window = "{dilations: [1, 1], kernel_shape: [3, 3], pads: [1, 1, 1, 1], strides: [1, 1]}"
    for k in range(size // 4):
        block = f"backbone.layer{k}"
        y = module.apply("Conv", x, module.constant(f"{block}.conv.weight"), attributes=window)
        names = ("weight", "bias", "running_mean", "running_var")
        y = module.apply(
            "BatchNormalization", y, *(module.constant(f"{block}.bn.{n}") for n in names)
        )
        x = module.apply("Relu", module.apply("Add", y, x))
    return module.end(x)


def chain(size: int) -> str:
    module = Module()
    [x] = module.graph("main")
    for _ in range(size):
        x = module.apply("Relu", x)
    return module.end(x)


def shared_value(size: int) -> str:
    module = Module()
    [x] = module.graph("main")
    x = shared = module.apply("Relu", x)
    for _ in range(size):
        x = module.apply("Add", x, shared)
    return module.end(x)


def shared_parameter(size: int) -> str:
    module = Module()
    x, shared = module.graph("main", 2)
    for _ in range(size):
        x = module.apply("Add", x, shared)
    return module.end(x)


def many_parameters(size: int) -> str:
    module = Module()
    x, *weights = module.graph("main", size)
    for weight in weights:
        x = module.apply("Mul", x, weight)
    return module.end(x)


def many_inputs(size: int) -> str:
    module = Module()
    return module.end(module.apply("Concat", *module.graph("main", size)))


def wide(size: int) -> str:
    module = Module()
    [x] = module.graph("main")
    x = module.apply("Relu", x)
    return module.end(*[module.apply("Relu", x) for _ in range(size)])


def many_calls(size: int) -> str:
    module = Module()
    [x] = module.graph("main")
    for _ in range(size):
        x = module.apply("@layer", x)
    module.end(x)
    return module.end(module.apply("Relu", *module.graph("layer")))


def add_layers(module: Module, count: int) -> str:
    for k in range(count):
        [x] = module.graph(f"layer{k}")
        text = module.end(module.apply("Add", module.apply("Relu", x), x))
    return text


def many_graphs(size: int) -> str:
    module = Module()
    [x] = module.graph("main")
    for k in range(size):
        x = module.apply(f"@layer{k}", x)
    module.end(x)
    return add_layers(module, size)


def parallel_graphs(size: int) -> str:
    module = Module()
    [x] = module.graph("main")
    module.end(*[module.apply(f"@layer{k}", x) for k in range(size)])
    return add_layers(module, size)


def uncalled_graphs(size: int) -> str:
    return add_layers(Module(), size)


def nested_ifs(size: int) -> str:
    module = Module()
    for k in range(size):
        [x] = module.graph(f"then{k}")
        module.end(module.apply("If", x, f"@then{k + 1}", f"@else{k}", module.apply("Relu", x)))
        module.end(*module.graph(f"else{k}"))
    return module.end(*module.graph(f"then{size}"))


def recursive(size: int) -> str:
    """A ring of graphs, each of which also calls itself."""
    module = Module()
    for k in range(size):
        [x] = module.graph(f"step{k}")
        text = module.end(module.apply(f"@step{(k + 1) % size}", module.apply(f"@step{k}", x)))
    return text


# Each with the size that the benchmark draws it at.
SHAPES: dict[Callable[[int], str], int] = {
    training: 1000,
    residual: 1000,
    chain: 1000,
    shared_value: 1000,
    shared_parameter: 1000,
    many_parameters: 500,
    many_inputs: 500,
    wide: 1000,
    many_calls: 100,
    many_graphs: 100,
    parallel_graphs: 100,
    uncalled_graphs: 100,
    nested_ifs: 100,
    recursive: 100,
}
