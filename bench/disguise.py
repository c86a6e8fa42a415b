"""Makes one of our snapshots look like another compiler's: no lineage, other ids, another order."""

import random
import re
from dataclasses import dataclass

STRING = r'"(?:[^"\\]|\\.)*"'
WORD = r"[\w./-]+"
REFERENCE = re.compile(rf"%{WORD}|@(?:{WORD}|{STRING})|{STRING}")
NAME = re.compile(rf"^(\s*(?:const )?%{WORD})\((?:{WORD}|{STRING})\)", re.MULTILINE)
GRAPH = re.compile(r"^(graph .*?\{)\n(.*?)^\}\n", re.MULTILINE | re.DOTALL)


@dataclass
class Disguised:
    text: str
    real_ids: dict[str, str]


def shuffle_nodes(body: str, generator: random.Random) -> str:
    """A random order in which each node still follows its inputs, and the Return comes last."""
    *nodes, result = re.findall(r"^  \S.*\n(?:      .*\n)*", body, re.MULTILINE)
    ranks: dict[str, float] = {}
    for node in nodes:
        own, *inputs = (name for name in REFERENCE.findall(node) if name.startswith("%"))
        latest = max((ranks.get(name, 0) for name in inputs), default=0)
        ranks[own] = latest + generator.expovariate(1) + 1e-6
    return "".join([*(node for _, node in sorted(zip(ranks.values(), nodes, strict=True))), result])


def disguise(text: str, generator: random.Random, keeps_labels: bool) -> Disguised:
    """Without its labels, it has no names, scopes or source lines either."""
    dropped = "origin" if keeps_labels else "origin|scope|at"
    text = re.sub(rf"\n      (?:{dropped}) .*?(,?)$", r"\1", text, flags=re.MULTILINE)
    if not keeps_labels:
        text = NAME.sub(r"\1", text)
    graphs = [f"{head}\n{shuffle_nodes(body, generator)}}}\n" for head, body in GRAPH.findall(text)]
    generator.shuffle(graphs)
    entry = re.findall("^entry .*\n", text, re.MULTILINE)
    text = "".join(["anfora-ir 1\n", *entry, *graphs])

    names = sorted({name for name in REFERENCE.findall(text) if name[0] in "%@"})
    numbers = generator.sample(range(len(names)), len(names))
    new = {name: f"{name[0]}{number}" for name, number in zip(names, numbers, strict=True)}
    return Disguised(
        REFERENCE.sub(lambda match: new.get(match[0], match[0]), text),
        {fake[1:]: real[1:] for real, fake in new.items() if real[0] == "%"},
    )
