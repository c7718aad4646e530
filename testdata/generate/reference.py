"""Print reference.json: kernels, moments and bounds at 50 digits. It needs mpmath.

    python testdata/generate/reference.py > testdata/reference.json

The cases come from one seeded generator, so draw new ones after the others.
"""

import json
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import bound_formulas as bounds
import mpmath as mp
from kernel_formulas import HALF, Params, exact, kernel, moments
from mpmath import mpf, sqrt
from neural_formulas import limit_kernel

type Sections = dict[str, list[dict[str, Any]]]

ABOUT = (
    "Values computed with mpmath at 50 digits, independently of this library. A length_scale or "
    "period of one element applies to every column. kernel: value = k(x,y). variance: of the "
    "estimate from one frequency, for the pairs (CosSin) and phase (Cos) embeddings. moments: "
    "sigma_p2 = E|w|^2 and c_k = the closed-form bound on |grad k|^2, null if infinite; c_k_sup ="
    " its true supremum, null if infinite or not computed. Bounds: D is the least number of "
    "frequencies whose bound is at most q (float64 may miss it by one past 1e10), q_at_D the "
    "bound there, eps_at_D the eps at which it equals q; pointwise and finite_set are Hoeffding's"
    " alone. neural: value = E g(c.x+b) g(c.y+b); variance is that of one unit, null without a "
    "closed form. mixture_*: the same for the spectral mixture kernel, whose weights are divided "
    "by their sum, and whose means (in cycles per unit) and length_scale hold one component after"
    " another."
)

FAMILIES: list[tuple[str, Params]] = [
    ("gaussian", {}),
    ("laplacian", {}),
    ("cauchy", {}),
    *[("matern", {"nu": nu}) for nu in (0.5, 1.5, 2.5, 0.3, 0.75, 1.0, 3.7, 25.5)],
    *[("rational_quadratic", {"alpha": alpha}) for alpha in (0.5, 1.0, 7.5)],
    ("periodic", {}),
    ("spectral_mixture", {}),
]

generator = random.Random(2007)


def uniform(low: float, high: float, digits: int = 2) -> float:
    """Draw a short decimal."""
    return round(low + (high - low) * generator.random(), digits)


def vector(d: int, low: float = -1, high: float = 1) -> list[float]:
    """Draw d short decimals."""
    return [uniform(low, high) for _ in range(d)]


def pick[T](choices: Sequence[T]) -> T:
    """Choose by random(), the one method whose sequence Python promises to keep."""
    return choices[int(generator.random() * len(choices))]


def draw_kernel(name: str, params: Params, d: int, ard: bool) -> tuple[Params, list[float]]:
    """Draw the parameters and length scales of a kernel on d columns."""
    if name == "spectral_mixture":
        params = {"weights": vector(2, 0.2, 2), "means": vector(2 * d, -0.6, 0.6)}
        return params, vector(2 * d, 0.8, 3)
    n = d if ard else 1
    return ({"period": vector(n, 0.5, 4)} if name == "periodic" else params), vector(n, 0.5, 3)


def add_kernel(out: Sections, name: str, fixed: Params) -> None:
    """Add one family's values, variances and moments."""
    prefix = "mixture_" if name == "spectral_mixture" else ""
    at_random = [(1, False, None), (3, False, None), (4, True, None)]
    for d, ard, gap in [*at_random, (2, True, 0), (1, False, 1e-7), (2, False, 9)]:
        if gap == 0 and fixed.get("nu", 1.5) not in (1.5, 0.3):
            continue
        params, scales = draw_kernel(name, fixed, d, ard)
        x = vector(d)
        y = vector(d) if gap is None else [round(t + gap, 9) for t in x]
        delta = [a - b for a, b in zip(exact(x), exact(y), strict=True)]
        k = kernel(name, params, scales, delta)
        case: Params = dict(kernel=name, params=params, length_scale=scales, x=x, y=y)
        out[prefix + "kernel"].append(dict(case, value=k))
        if d == 3:
            v = (1 + kernel(name, params, scales, [2 * t for t in delta])) / 2 - k * k
            out[prefix + "variance"].append(dict(case, complex=1 - k * k, pairs=v, phase=v + HALF))
    for d, ard in [(1, False), (2 if prefix else 10, False), (3, True)]:
        params, scales = draw_kernel(name, fixed, d, ard)
        s2, ck, supremum = moments(name, params, scales, d)
        case = dict(kernel=name, params=params, length_scale=scales, dim=d)
        out[prefix + "moments"].append(dict(case, sigma_p2=s2, c_k=ck, c_k_sup=supremum))


def add_uniform_bounds(out: Sections) -> None:
    """Add the bounds over a ball. clamped says that a bound's side condition fails."""
    gaussian = float(mp.exp(-1))
    grid = [
        (10.0, gaussian, 0.5, 10.0, 10, 0.1, 0.05),
        (0.01, 0.003, 0.5, 1.0, 1, 0.5, 0.05),
        (1e-6, 1e-7, 0.5625, 2.0, 10, 0.1, 0.01),
        (0.75, 0.25, 1.0, 0.125, 3, 0.125, 0.1),
        (4.0, 3.9, 1.0, 6.0, 1, 0.1, 0.05),
        (784.0, gaussian, 0.5, 1e3, 784, 0.001, 1e-12),
        (0.9, 0.09, 0.5, 0.2, 2, 0.2, 0.05),
    ]
    while len(grid) < 20:
        d, s2 = pick([1, 2, 3, 5, 8, 16, 64, 200]), uniform(0.1, 40)
        ck, v = round(s2 * uniform(0.1, 0.45) / d, 5), pick([0.5, 0.5625, 1.0])
        diam, eps = uniform(0.2, 30), uniform(0.01, 0.6, 3)
        grid.append((s2, ck, v, diam, d, eps, pick([0.5, 0.1, 0.05, 0.01, 1e-3, 1e-6])))
    for i, (s2, ck, v, diam, d, eps, q) in enumerate(grid):
        everything = dict(sigma_p2=s2, c_k=ck, var_sup=v)
        cases: list[tuple[Any, dict[str, float], Any]] = [
            (bounds.szabo, dict(sigma_p2=s2, c_k=ck), sqrt(mpf(s2) + ck)),
            (bounds.rahimi_recht, dict(sigma_p2=s2), sqrt(s2)),
            (bounds.sutherland_pairs, everything, bounds.sutherland_scale(s2, ck)),
            (bounds.sutherland_phase, everything, bounds.sutherland_scale(s2, ck)),
        ]
        for bound, inputs, scale in cases if i < 11 else cases[:1]:
            case = dict(inputs, diam=diam, dim=d, eps=eps, q=q, clamped=bool(scale * diam < eps))
            solution = bounds.solve(bound, [*inputs.values(), diam, d], eps, q)
            out[bound.__name__].append(case | solution)


def add_hoeffding(out: Sections) -> None:
    """Add Hoeffding's bound for one pair, and for all pairs of n points."""
    for embedding, divisor in [("pairs", 2), ("phase", 8)]:
        for n, eps, q in [(2, 0.25, 0.5), (1000, 0.1, 0.05), (10**6, 0.01, 1e-6)]:
            # With a random phase the diagonal has an error too.
            events = n * (n + 1 if embedding == "phase" else n - 1) // 2
            one = bounds.solve(bounds.hoeffding, [1, divisor], eps, q)
            every = bounds.solve(bounds.hoeffding, [events, divisor], eps, q)
            out["pointwise"].append(dict(embedding=embedding, eps=eps, q=q, **one))
            out["finite_set"].append(dict(embedding=embedding, n=n, eps=eps, q=q, **every))


def add_neural(out: Sections, activation: str) -> None:
    """Add a limit kernel at random, equal, opposite, orthogonal and zero inputs."""
    same = vector(3)
    for weight_std, bias_std, x, y in [
        (uniform(0.5, 1.2), 0.0, vector(3), vector(3)),
        (uniform(0.5, 1.2), uniform(0.1, 0.8), vector(4), vector(4)),
        (uniform(1.3, 1.8), uniform(0.1, 0.8), vector(2), vector(2)),
        (uniform(2, 4), uniform(0.1, 1), same, same),
        (1.0, 0.0, same, [-2 * t for t in same]),
        (1.0, 0.0, [uniform(0.5, 2), 0.0], [0.0, uniform(0.5, 2)]),
        (1.0, 0.0, [0.0, 0.0], vector(2)),
        (1.0, uniform(0.4, 1), [0.0, 0.0], vector(2)),
    ]:
        k, variance = limit_kernel(activation, weight_std, bias_std, x, y)
        case = dict(activation=activation, weight_std=weight_std, bias_std=bias_std, x=x, y=y)
        out["neural"].append(dict(case, value=k, variance=variance))


def rounded(value: Any) -> float | None:
    """Turn an mpf into JSON: the nearest float64, or null for infinity."""
    if mp.isinf(value):
        return None
    nearest = float(value)
    return int(nearest) if nearest.is_integer() else nearest


def main() -> None:
    """Print every section, with one case a line."""
    out: Sections = defaultdict(list)
    for name, params in FAMILIES:
        add_kernel(out, name, params)
    add_uniform_bounds(out)
    add_hoeffding(out)
    for activation in ("step", "relu", "erf", "tanh"):
        add_neural(out, activation)
    parts = [f'"about": {json.dumps(ABOUT)}']
    for name, cases in out.items():
        lines = ",\n".join(json.dumps(case, default=rounded) for case in cases)
        parts.append(f'"{name}": [\n{lines}\n]')
    print("{\n" + ",\n".join(parts) + "\n}")


if __name__ == "__main__":
    main()
