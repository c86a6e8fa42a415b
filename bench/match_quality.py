"""Score inferred matching against recorded lineage: scripts/bench match_quality [DUMP]...

Each pair of consecutive snapshots is disguised and given to `irview diff`. A match is an earlier
CNode with a later CNode that it still is, or was fused, merged or cloned into. The true matches
come from the snapshot's events, which this script reads by itself.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from unittest import mock

from disguise import WORD, disguise
from match_models import MODELS

LEAST_PRECISION, LEAST_RECALL = 0.99, 0.95
CNODE = re.compile(rf"^  %({WORD})(?:\(.*?\))? = [A-Z@]", re.MULTILINE)
EVENT = re.compile(r"^event (\w+) \S+?\((.*?)\) to \((.*)\)$", re.MULTILINE)

Match = tuple[str, str]


def irview(*args: object) -> Any:
    command = ["irview", *map(str, args), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def true_matches(before: str, after: str) -> set[Match]:
    origins = defaultdict(set, {node: {node} for node in CNODE.findall(before)})
    for kind, olds, news in EVENT.findall(after):
        if kind not in ("created", "removed"):
            found = set().union(*(origins[old] for old in re.findall(f"%({WORD})", olds)))
            for new in re.findall(f"%({WORD})", news):
                origins[new] |= found
    return {(old, new) for new in CNODE.findall(after) for old in origins[new]}


def inferred_matches(before: str, after: str, seed: int, keeps_labels: bool) -> set[Match]:
    generator = random.Random(seed)
    a, b = (disguise(text, generator, keeps_labels) for text in (before, after))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.ir").write_text(a.text)
        Path(folder, "b.ir").write_text(b.text)
        diff = irview("diff", f"{folder}/a.ir", f"{folder}/b.ir", "--pairs")
    assert diff["inferred"]
    matches = [tuple(pair) for pair in diff["pairs"]]
    matches += [(old, merge["into"]) for merge in diff["merged"] for old in merge["from"]]
    matches += [(clone["from"], new) for clone in diff["cloned"] for new in clone["into"]]
    cnodes = set(CNODE.findall(after))
    return {(a.real_ids[old], b.real_ids[new]) for old, new in matches if b.real_ids[new] in cnodes}


def score(dump: Path, keeps_labels: bool, seed: int = 0, verbose: bool = False) -> Counter[str]:
    """Counts right, false and missed matches. Those of nodes that a pass replaced, which are the
    hard ones, are counted a second time on their own."""
    counts: Counter[str] = Counter()
    rows = irview("ls", dump)["snapshots"]
    for earlier, later in zip(rows, rows[1:], strict=False):
        if not later["changed"] or later["file"] < earlier["file"]:
            continue
        before, after = ((dump / row["file"]).read_text() for row in (earlier, later))
        truth = true_matches(before, after)
        found = inferred_matches(before, after, seed, keeps_labels)
        outcomes = {"right": truth & found, "false": found - truth, "missed": truth - found}
        for outcome, matches in outcomes.items():
            counts[outcome] += len(matches)
            counts[f"replaced {outcome}"] += sum(old != new for old, new in matches)
            if verbose and matches and outcome != "right":
                print(f"  {later['stage']}: {len(matches)} {outcome}: {sorted(matches)[:6]}")
    return counts


def precision_and_recall(counts: Counter[str], prefix: str = "") -> tuple[float, float]:
    right = counts[f"{prefix}right"]
    return right / (right + counts[f"{prefix}false"]), right / (right + counts[f"{prefix}missed"])


def make_dump(name: str, folder: Path) -> Path:
    folder.mkdir()
    variables = {"SAVE_GRAPHS": "2", "SAVE_GRAPHS_PATH": str(folder / "ir")}
    with mock.patch.dict(os.environ, variables, SAVE_GRAPHS_DATA="0"):
        MODELS[name](folder)
    return folder / "ir"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dumps", nargs="*", type=Path, help="by default, those of three models")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list the mistakes")
    options = parser.parse_args()

    is_short = False
    print(f"{'':24}{'all matches':>28}{'those of replaced nodes':>28}")
    print(f"{'dump':14}{'labels':10}" + f"{'count':>10}{'precision':>10}{'recall':>8}" * 2)
    with tempfile.TemporaryDirectory() as scratch:
        named = {dump.name: dump for dump in options.dumps}
        for name in named or MODELS:
            dump = named.get(name) or make_dump(name, Path(scratch, name))
            for keeps_labels in (True, False):
                counts = score(dump, keeps_labels, options.seed, options.verbose)
                line = f"{name:14}{'kept' if keeps_labels else 'stripped':10}"
                for prefix in ("", "replaced "):
                    precision, recall = precision_and_recall(counts, prefix)
                    total = counts[f"{prefix}right"] + counts[f"{prefix}missed"]
                    line += f"{total:10}{precision:10.1%}{recall:8.1%}"
                    is_short |= keeps_labels and (
                        precision < LEAST_PRECISION or recall < LEAST_RECALL
                    )
                print(line, flush=True)
    sys.exit(is_short)


if __name__ == "__main__":
    main()
