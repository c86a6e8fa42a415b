"""Makes an XLA dump with JAX: python dump_models.py MODEL FOLDER [XLA FLAG]...

Without flags, every pass that changes a module is dumped. Beside the dump, memory.json has what
XLA itself says that the program needs.
"""

import json
import os
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

N_DEVICES = 4


def tiny():
    def tiny(x, w):
        with jax.named_scope("hidden"):
            hidden = jnp.tanh(x @ w)
        with jax.named_scope("head"):
            return (hidden @ w) @ w + 1

    return jax.jit(tiny), (np.ones((4, 8), np.float32), np.ones((8, 8), np.float32))


def descend(loss):
    def train_step(weights, x, y):
        value, gradients = jax.value_and_grad(loss)(weights, x, y)
        with jax.named_scope("update"):
            return value, jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradients)

    return train_step


def convnet():
    def loss(weights, x, labels):
        for name in "conv1", "conv2":
            with jax.named_scope(name):
                x = jax.lax.conv(x, weights[name], (1, 1), "SAME")
                x = jax.nn.relu(x - x.mean((0, 2, 3), keepdims=True))
                x = jax.lax.reduce_window(
                    x, -jnp.inf, jax.lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID"
                )
        with jax.named_scope("head"):
            scores = jax.nn.log_softmax(x.reshape(len(x), -1) @ weights["head"])
            return -jnp.take_along_axis(scores, labels[:, None], 1).mean()

    # Each of these calls compiles a small module of its own, as in any real program.
    weights = {
        "conv1": jnp.ones((8, 3, 3, 3)),
        "conv2": jnp.ones((16, 8, 3, 3)),
        "head": jnp.ones((256, 10)),
    }
    return jax.jit(descend(loss)), (weights, jnp.ones((4, 3, 16, 16)), jnp.arange(4))


def sharded():
    mesh = Mesh(np.array(jax.devices()).reshape(2, -1), ("data", "model"))

    def spread(shape, *axes):
        return jax.device_put(np.ones(shape, np.float32), NamedSharding(mesh, PartitionSpec(*axes)))

    def loss(weights, x, y):
        with jax.named_scope("up"):
            x = jax.nn.gelu(x @ weights["up"])
        with jax.named_scope("down"):
            x = x @ weights["down"]
        return jnp.mean((x - y) ** 2)

    weights = {"up": spread((32, 64), None, "model"), "down": spread((64, 32), "model", None)}
    batch = spread((16, 32), "data", None)
    return jax.jit(descend(loss), donate_argnums=0), (weights, batch, batch)


def control():
    def control(x, w):
        def step(state):
            count, x = state
            x = jax.lax.cond(x.sum() > 0, lambda: jnp.tanh(x @ w), lambda: x * 2)
            return count + 1, x

        count, x = jax.lax.while_loop(lambda state: state[0] < 5, step, (0, x @ w))
        return jax.lax.switch(count, [jnp.sin, jnp.cos, jnp.sort], x @ w)

    return jax.jit(control), (np.ones((64, 64), np.float32), np.ones((64, 64), np.float32))


def main(model, folder, *flags):
    # XLA reads them when it is first used.
    os.environ["XLA_FLAGS"] = " ".join(
        [
            f"--xla_dump_to='{folder}'",
            f"--xla_force_host_platform_device_count={N_DEVICES}",
            *(flags or ["--xla_dump_hlo_pass_re=.*"]),
        ]
    )
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    function, arguments = {m.__name__: m for m in (tiny, convnet, sharded, control)}[model]()
    needs = function.lower(*arguments).compile().memory_analysis()
    kinds = "argument", "output", "alias", "temp"
    sizes = {kind: getattr(needs, f"{kind}_size_in_bytes") for kind in kinds}
    Path(folder, "memory.json").write_text(json.dumps(sizes) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
