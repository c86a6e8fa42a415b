"""Profiling and comparing on a device."""

import subprocess
import sys
from pathlib import Path

import numpy as np

CHAIN = """anfora-ir 1
graph @main(%x : f32[8,8]) {
  %p = MatMul(%x, %x)
  %y = Softmax(%p)
  %r = Return(%y)
}
"""

STEP = """import anfora as af

net = af.nn.Linear(4, 2).to("cuda")
optimizer, before = af.optim.SGD(net.parameters(), lr=0.1), net.weight.tolist()

def step(x):
    optimizer.minimize(af.ops.sin(net(x)).sum())

x = af.ones((3, 4)).to("cuda")
agrees = af.debug.compare(step, x).agrees
af.passes.add("wrong", after="simplify").rule("Cos(?a)")(lambda a: af.ops.cosh(a))
found = af.debug.compare(step, x)
print(agrees, found.cause, found.stage, net.weight.tolist() == before, net.weight.device)
"""


def test_profile(anfora, cuda_double):
    Path("m.ir").write_text(CHAIN)
    command = ["run", "m.ir", "--device", "cuda", "--profile", "--out", "."]
    profile = anfora.json(*command, "--repeat", 1)["profile"]
    by_op = {node["op"]: node for node in profile["nodes"]}
    assert (profile["device"], by_op["MatMul"]["flops"]) == ("cuda:0", 1024)
    assert by_op["Softmax"]["values"]["first"] == np.load("output_0.npy")[0].tolist()
    assert cuda_double()["refusals"] == 0


def test_compare(cuda_double):
    Path("script.py").write_text(STEP)
    run = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=300)
    assert run.stdout == "True compiler wrong True cuda:0\n", run.stderr
