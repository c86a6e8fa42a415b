"""Score inferred matching on XLA's dumps: scripts/bench match_hlo DUMP...

XLA records no lineage, so the script reads the text by itself and makes three checks.

- Sizes: what the diffs leave unexplained, against what a count by op and shape says must differ.
- Fates: how many dots, convolutions and the like end with nothing standing for them.
- Disguises: each stage against a renamed and shuffled copy in which a few edits are planted.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

LEAST_PRECISION, LEAST_RECALL = 0.95, 0.95
N_EDITS = 3
NAME = r"[\w.-]+"
INSTRUCTION = re.compile(rf"^  (?:ROOT )?%({NAME}) = (.*?) ([a-z][\w-]*)\(", re.MULTILINE)
COMPUTATION = re.compile(r"^(?:ENTRY )?%.*\{\n(?:  .*\n)+\}.*\n", re.MULTILINE)
COSTLY = ("dot", "convolution", "tanh", "exponential", "rsqrt", "log", "sort", "all-reduce")


class Disguise(NamedTuple):
    text: str
    names: dict[str, str]  # by the real ones


def compare(before: Path, after: Path) -> Any:
    command = ["irview", "diff", str(before), str(after), "--pairs", "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def list_instructions(text: str) -> dict[str, tuple[str, str]]:
    """The op and shape of each that is no parameter or constant."""
    found = INSTRUCTION.findall(text)
    return {name: (op, shape) for name, shape, op in found if op not in ("parameter", "constant")}


def shuffle_topologically(blocks: list[str], generator: random.Random) -> list[str]:
    """Each block defines the first name in it, and stays after those whose names it uses."""
    mentions = [re.findall(f"%({NAME})", block) for block in blocks]
    ranks: dict[str, float] = {}
    for own, *used in mentions:
        ranks[own] = max((ranks.get(name, 0) for name in used), default=0) + generator.random()
    order = sorted(range(len(blocks)), key=lambda i: ranks[mentions[i][0]])
    return [blocks[i] for i in order]


def disguise(text: str, generator: random.Random, keeps_metadata: bool) -> Disguise:
    """Deals the names out anew, so that each comes back for something else."""
    computations = []
    for computation in COMPUTATION.findall(text):
        head, *body, tail = computation.splitlines(keepends=True)
        computations.append("".join([head, *shuffle_topologically(body, generator), tail]))
    graphs = "\n".join(shuffle_topologically(computations, generator))
    if not keeps_metadata:
        graphs = re.sub(r', metadata=\{(?:[^}"]|"(?:[^"\\]|\\.)*")*\}', "", graphs)
    real = sorted(set(re.findall(f"%({NAME})", graphs)))
    names = dict(zip(real, generator.sample(real, len(real)), strict=True))
    graphs = re.sub(f"%({NAME})", lambda match: f"%{names[match[1]]}", graphs)
    return Disguise(re.split(r"(?m)^(?:ENTRY )?%", text, maxsplit=1)[0] + graphs, names)


def plant_edits(text: str, generator: random.Random) -> tuple[str, set[str]]:
    """Gives some instructions another attribute, layout or first operand."""
    lines = text.splitlines(keepends=True)
    edited: set[str] = set()
    edits = [
        (r"\n", ", planted=1\n"),
        (r"(?<=\])\{(\d),(\d)(?=[\d,]*\} [a-z-]+\(%)", r"{\2,\1"),
        (rf"((?:subtract|divide)\()(%{NAME}), (?!\2\))(%{NAME})", r"\1\3, \2"),
    ]
    for i in generator.sample(range(len(lines)), len(lines)):
        line = re.sub(*edits[len(edited) % len(edits)], lines[i], count=1)
        if len(edited) < N_EDITS and line != lines[i] and list_instructions(line):
            lines[i] = line
            edited |= set(list_instructions(line))
    return "".join(lines), edited


def score_disguise(text: str, seed: int, keeps_metadata: bool) -> Counter[str]:
    generator = random.Random(seed)
    edited_text, edited = plant_edits(text, generator)
    copy = disguise(edited_text, generator, keeps_metadata)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.txt").write_text(text)
        Path(folder, "b.txt").write_text(copy.text)
        diff = compare(Path(folder, "a.txt"), Path(folder, "b.txt"))
    instructions = list_instructions(text)
    true_pairs = {(name, copy.names[name]) for name in instructions}
    pairs = {(old, new) for old, new in diff["pairs"] if old in instructions}
    planted = {copy.names[name] for name in edited}
    reported = {node["id"] for node in diff["changed"]} | set(diff["added"])
    reported &= set(copy.names.values())  # not a Return, whose type follows an edited ROOT's
    return Counter(
        right_pairs=len(pairs & true_pairs),
        pairs=len(pairs),
        true_pairs=len(true_pairs),
        right_edits=len(reported & planted),
        edits=len(reported),
        true_edits=len(planted),
    )


def follow(diff: Any) -> dict[str, set[str]]:
    heirs = {old: {new} for old, new in diff["pairs"]}
    for merge in diff["merged"]:
        for old in merge["from"]:
            heirs.setdefault(old, set()).add(merge["into"])
    for cloning in diff["cloned"]:
        heirs.setdefault(cloning["from"], set()).update(cloning["into"])
    return heirs


def score_step(before: Path, after: Path, verbose: bool) -> Counter[str]:
    old, new = (list_instructions(path.read_text()) for path in (before, after))
    old_kinds, new_kinds = Counter(old.values()), Counter(new.values())
    diff = compare(before, after)
    heirs = follow(diff)
    lost = [name for name in old if name not in heirs]
    costly = [name for name in lost if old[name][0] in COSTLY]
    counts = Counter(lost=len(lost), fewer=(old_kinds - new_kinds).total(), costly=len(costly))
    if verbose:
        sizes = " ".join(f"{key} {len(diff[key]):<4}" for key in ("added", "removed", "changed"))
        print(
            f"  {after.name.split('.', 2)[2][:4]} {after.name.split('.after_')[-1][:24]:24} {sizes}"
            f" lost {len(lost):<4} by count +{(new_kinds - old_kinds).total()} -{counts['fewer']}",
            *costly,
        )
    return counts


def list_steps(dump: Path) -> list[tuple[Path, Path]]:
    """The consecutive numbered stages of each module whose instructions differ."""
    files = sorted(dump.glob("module_*.[0-9][0-9][0-9][0-9].*.txt"))
    return [
        (before, after)
        for before, after in zip(files, files[1:], strict=False)
        if before.name.split(".")[0] == after.name.split(".")[0]
        and COMPUTATION.findall(before.read_text()) != COMPUTATION.findall(after.read_text())
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dumps", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list each stage")
    options = parser.parse_args()

    is_short = False
    for dump in options.dumps:
        steps = list_steps(dump)
        counts = sum((score_step(*step, options.verbose) for step in steps), Counter[str]())
        print(
            f"{dump.name}: in {len(steps)} steps, {counts['lost']} instructions have no heir,",
            f"{counts['costly']} of them costly; by op and shape, {counts['fewer']} go",
        )
        for keeps_metadata in (True, False):
            counts = Counter()
            for i, (_, after) in enumerate(steps):
                counts += score_disguise(after.read_text(), options.seed + i, keeps_metadata)
            line = f"  disguised, {'with' if keeps_metadata else 'without'} metadata:"
            for what in ("pairs", "edits"):
                precision = counts[f"right_{what}"] / max(counts[what], 1)
                recall = counts[f"right_{what}"] / counts[f"true_{what}"]
                line += f" {counts[f'true_{what}']} {what}, {precision:.1%} and {recall:.1%};"
                is_short |= precision < LEAST_PRECISION or recall < LEAST_RECALL
            print(line.rstrip(";"), flush=True)
    sys.exit(is_short)


if __name__ == "__main__":
    main()
