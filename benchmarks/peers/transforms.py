"""Transforms by a given map, each in its library's quickest form."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .problem import Methods, Problem, Trial, import_torch

# Blocks of output this large stay in cache between the steps.
BLOCK_BYTES = 4 << 20


def block_rows(x: Any, b: Any, *, blocked: bool) -> int:
    """Return the rows to transform at once."""
    return int(max(1, BLOCK_BYTES // b.nbytes)) if blocked else len(x)


def given_sampler(p: Problem) -> Any:
    """Return an RBFSampler with the problem's parameters."""
    from sklearn.kernel_approximation import RBFSampler

    x, w, b = p.given_map()
    sampler = RBFSampler(n_components=len(b)).fit(x)
    sampler.random_weights_, sampler.random_offset_ = w, b
    return sampler


def sklearn_transform(p: Problem) -> Trial:
    """RBFSampler.transform, which allocates its output."""
    sampler, x = given_sampler(p), p.matrix("x")
    return Trial(lambda: sampler.transform(x))


def numpy_map(p: Problem, activation: Callable[..., Any], gain: float) -> Trial:
    """Four steps in place, with no checks."""
    x, w, b = p.given_map()
    z, scale = np.ones((len(x), len(b)), x.dtype), math.sqrt(gain / len(b))
    step = block_rows(x, b, blocked=p.variant == "blocks")
    blocks = [(x[i : i + step], z[i : i + step]) for i in range(0, len(x), step)]

    def call() -> Any:
        for rows, out in blocks:
            np.matmul(rows, w, out=out)
            out += b
            activation(out, out=out)
            out *= scale
        return z

    return Trial(call)


def torch_map(p: Problem, activation: str, gain: float, *, blocked: bool) -> Trial:
    """Three steps in place, on PyTorch's own aligned memory."""
    torch = import_torch()
    x, w, b = map(torch.tensor, p.given_map())
    z, scale = x.new_ones(len(x), len(b)), math.sqrt(gain / len(b))
    step = block_rows(x, b, blocked=blocked)
    blocks = list(zip(x.split(step), z.split(step), strict=True))
    activate = getattr(torch.Tensor, activation + "_")

    def call() -> Any:
        for rows, out in blocks:
            activate(torch.addmm(b, rows, w, out=out)).mul_(scale)
        return z

    return Trial(call)


def jax_transform(p: Problem) -> Trial:
    """One compiled expression, whose last output is donated to the next."""
    import jax
    import jax.numpy as jnp

    x, w, b = map(jnp.asarray, p.given_map())
    scale = math.sqrt(2 / len(b))
    held = [jnp.ones((len(x), len(b)), x.dtype)]
    expression = jax.jit(
        lambda _, x, w, b: scale * jnp.cos(x @ w + b), donate_argnums=0, keep_unused=True
    )

    def call() -> Any:
        held[0] = expression(held[0], x, w, b).block_until_ready()
        return held[0]

    call()  # compiles
    # A view of the whole output would stop it from being donated.
    return Trial(call, lambda z: np.asarray(z[-1]))


METHODS: Methods = {
    ("sklearn", "transform"): sklearn_transform,
    ("numpy", "transform"): lambda p: numpy_map(p, np.cos, 2),
    ("numpy", "tanh"): lambda p: numpy_map(p, np.tanh, 1),
    ("torch", "transform"): lambda p: torch_map(p, "cos", 2, blocked=p.variant == "blocks"),
    ("torch", "neural"): lambda p: torch_map(p, p.variant, 1, blocked=True),
    ("jax", "transform"): jax_transform,
}
