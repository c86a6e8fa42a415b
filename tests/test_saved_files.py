"""Files as people really save them give the same result as clean ones."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import FIXTURES, ROOT

MINDSPORE = FIXTURES / "mindspore" / "2.10.0"
XLA = ROOT / "tests" / "xla" / "tiny"
PLAIN_LOCALE = {"LC_ALL": "C"}

WAYS = {
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "cr-cr-lf": lambda text: text.replace("\n", "\r\r\n").encode(),
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16-le": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "blanks": lambda text: re.sub("(?m)^  +(?=[%:])", "\t", text).replace("\n", " \t\n").encode(),
}
SAMPLES = [
    FIXTURES / "format-1" / "19_execute_0001.ir",
    FIXTURES / "format-1-dot" / "19_execute_0001.dot",
    MINDSPORE / "branch" / "21_validate_0076.ir",
    MINDSPORE / "branch-drawn" / "21_validate_0553.dot",
    MINDSPORE / "mismatch" / "rank_0" / "om" / "analyze_fail.ir",
    ROOT / "tests" / "mindspore" / "twin.dat",
    XLA / "module_0000.jit_tiny.cpu_after_optimizations.txt",
]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_single_files(irview, sample):
    def show(contents):
        path = Path(f"模型 1{sample.suffix.upper()}")
        path.write_bytes(contents)
        return irview.json("show", path, env=PLAIN_LOCALE)

    text = sample.read_text()
    clean = show(text.encode())
    assert clean["graphs"] == irview.json("show", sample)["graphs"]
    assert show(text.rstrip().encode()) == clean
    for way, save in WAYS.items():
        assert show(save(text)) == clean, way


@pytest.mark.parametrize("sample", [SAMPLES[i] for i in (2, 4, 5, 6)], ids=lambda path: path.name)
def test_text_pasted_from_a_web_page(irview, sample):
    def show(text):
        Path(sample.name).write_text(text)
        return irview.json("show", sample.name)

    text = sample.read_text()
    assert show(text.replace(" ", "\xa0")) == show(text)


def test_our_own_names_keep_a_space_that_does_not_break(irview):
    Path("a.ir").write_text('anfora-ir 1 graph @g(%x("a\xa0b") : f32[]) { %r = Return(%x) }')
    assert irview.json("show", "a.ir")["graphs"][0]["parameters"][0]["name"] == "a\xa0b"


@pytest.mark.parametrize("order", ["LE", "BE"])
@pytest.mark.parametrize("sample", [SAMPLES[i] for i in (0, 1, 4, 6)], ids=lambda path: path.name)
def test_utf16_without_its_mark_is_named(irview, sample, order):
    Path(sample.name).write_text(sample.read_text(), encoding=f"utf-16-{order}")
    message = irview("show", sample.name, status=2).stderr
    assert f"{sample.name}: the file is UTF-16 without a byte order mark" in message
    assert f"iconv -f UTF-16{order} -t UTF-8" in message


@pytest.mark.parametrize(
    "dump", ["own", MINDSPORE / "branch-planned", XLA], ids=["own", "mindspore", "xla"]
)
def test_folders_and_their_side_files(irview, branch_dump, dump):
    def report(save, spell=str):
        shutil.rmtree("我的 ir", ignore_errors=True)
        folder = Path(shutil.copytree(branch_dump if dump == "own" else dump, "我的 ir"))
        for path in [path for path in folder.iterdir() if path.is_file()]:
            path.write_bytes(save(path.read_text()))
            path.rename(path.with_suffix(spell(path.suffix)))
        commands = ("ls", "mem")
        return [irview(name, folder, "--json", env=PLAIN_LOCALE).stdout for name in commands]

    clean = report(str.encode)
    for way, save in WAYS.items():
        assert report(save) == clean, way
    upper = report(str.encode, lambda suffix: suffix if suffix == ".jsonl" else suffix.upper())
    assert list(map(str.lower, upper)) == list(map(str.lower, clean))


@pytest.mark.parametrize(
    ("lines", "texts"),
    [
        (["学习".encode("gbk"), "模型".encode("gbk")], ["学习", "模型"]),
        (["café".encode(), "привет".encode(), "模型".encode("gbk")], ["café", "привет", "模型"]),
        (["ѧϰ".encode(), "模型".encode()], ["ѧϰ", "模型"]),
    ],
)
def test_words_that_are_both_gbk_and_utf8(irview, lines, texts):
    nodes = [b'%%%d = Neg(%%x) at "a.py":1 "%s"\n' % pair for pair in enumerate(lines)]
    text = b"anfora-ir 1\ngraph @g(%x : f32[]) {\n" + b"".join(nodes) + b"%r = Return(%0) }"
    Path("a.ir").write_bytes(text)
    irview("render", "a.ir", "-o", "a.dot")
    assert all(text in Path("a.dot").read_text() for text in texts)


# In GBK, the second byte of the last character is a backslash.
@pytest.mark.parametrize(
    ("sample", "old", "new"),
    [
        (FIXTURES / "branch.ir", "a = x - 1", "a = x - 1  # 减一乗"),
        (ROOT / "tests" / "mindspore" / "twin.ir", "self.pool(x)", "self.pool(x)  # 池化乗"),
        (XLA / "module_0000.jit_tiny.before_optimizations.txt", "dump_models.py", "模型乗"),
    ],
    ids=["own", "mindspore", "xla"],
)
def test_gbk_lines_among_others(irview, sample, old, new):
    def draw(encoding):
        Path("a.ir").write_bytes(sample.read_bytes().replace(old.encode(), new.encode(encoding)))
        irview("render", "a.ir", "-o", "a.dot")
        return Path("a.dot").read_text()

    assert new in draw("gbk") == draw("utf-8")


def test_utf16_is_recognised_wherever_its_head_is_cut(irview):
    module = (XLA / "module_0000.jit_tiny.before_optimizations.txt").read_text()
    Path("ir").mkdir()
    for name, shift in [("a", ""), ("b", "x")]:
        text = module.replace("dump_models.py", shift + "😀" * 10_000)
        Path("ir", f"{name}.txt").write_text(text, encoding="utf-16")
    assert [row["warnings"] for row in irview.json("ls", "ir")["snapshots"]] == [0, 0]


def test_a_profile_still_belongs_to_its_snapshot(irview):
    shutil.copytree(FIXTURES / "profile-1", "ir")
    command = ("render", "ir:0", "--color-by", "time", "-o")
    irview(*command, "clean.svg")
    for way in ("cr", "utf-16-le"):
        for path in (FIXTURES / "profile-1").iterdir():
            Path("ir", path.name).write_bytes(WAYS[way](path.read_text()))
        irview(*command, "saved.SVG")
        assert Path("saved.SVG").read_bytes() == Path("clean.svg").read_bytes()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["f2", "f8", "i4"])
def test_arrays(anfora, version, dtype):
    name = f"{dtype[0]}{int(dtype[1]) * 8}"
    Path("a.ir").write_text(f"anfora-ir 1 graph @g(%x : {name}[2,3,4]) {{ %r = Return(%x) }}")
    x = np.arange(24).reshape(2, 3, 4)
    saved = io.BytesIO()
    np.lib.format.write_array(saved, np.asfortranarray(x.astype(">" + dtype)), version)
    Path("输入 1.NPY").write_bytes(saved.getvalue())
    anfora("run", "a.ir", "--input", "x=输入 1.NPY", "--out", "输出 1", env=PLAIN_LOCALE)
    np.testing.assert_array_equal(np.load("输出 1/output_0.npy"), x.astype(dtype), strict=True)


def test_models_are_written_by_extension_in_any_case(anfora):
    anfora("opt", FIXTURES / "branch.ir", "-o", "模型 1.ONNX", env=PLAIN_LOCALE)
    anfora("opt", "模型 1.ONNX", "-o", "模型 2.IR", env=PLAIN_LOCALE)
    assert not Path("模型 1.ONNX").read_bytes().startswith(b"anfora-ir")
    outputs = [anfora("run", path, "--seed", 1).stdout for path in ("模型 1.ONNX", "模型 2.IR")]
    assert outputs[0] == outputs[1] != ""


def test_a_traced_file_in_gbk():
    script = """# coding: gbk
import anfora as af

@af.to_static
def f(x):
\tif x.sum() > 0:
\t\tx = x * 2  # 加倍
\treturn x

af.save(f, "模型 1.IR", [af.InputSpec([2], af.float32)])
assert af.load("模型 1.IR")(af.tensor([1.0, 2.0])).numpy().tolist() == [2, 4]"""
    Path("网络 1.py").write_text(script, encoding="gbk", newline="\r\n")
    subprocess.run(["env", "LC_ALL=C", sys.executable, "网络 1.py"], check=True)
    assert '网络 1.py":7 "x = x * 2  # 加倍"' in Path("模型 1.IR").read_text()
