"""The error bounds, in mpmath.

Each returns (ln prefactor, rate): an error of eps has probability at most
exp(ln prefactor - rate * D). s2 is E|w|^2, ck bounds |grad k|^2, and v bounds the variance.
"""

from collections.abc import Callable

import mpmath as mp
from kernel_formulas import HALF, Real, bisect, exact
from mpmath import exp, log, mpf, sqrt

type Tail = tuple[Real, Real]


def szabo(s2: Real, ck: Real, diam: Real, d: Real, eps: Real) -> Tail:
    """Szabó's restatement of Rahimi and Recht's bound."""
    return log(256) + 2 * log(max(1, sqrt(s2 + ck) * diam / eps)), eps**2 / (16 * (d + 2))


def rahimi_recht(s2: Real, diam: Real, d: Real, eps: Real) -> Tail:
    """Rahimi and Recht (2007), claim 1."""
    return log(256) + 2 * log(max(1, sqrt(s2) * diam / eps)), eps**2 / (4 * (d + 2))


def sutherland_scale(s2: Real, ck: Real) -> Real:
    """Return the inverse length that Sutherland and Schneider's covering uses."""
    return max(sqrt(s2), 4 * sqrt(ck) / 3)


def sutherland_pairs(s2: Real, ck: Real, v: Real, diam: Real, d: Real, eps: Real) -> Tail:
    """Sutherland and Schneider (2015), for a cosine and a sine of each frequency."""
    beta = ((d / 2) ** (-d / (d + 2)) + (d / 2) ** (2 / (d + 2))) * 2 ** ((6 * d + 2) / (d + 2))
    ratio = max(1, sutherland_scale(s2, ck) * diam / eps)
    return log(beta) + 2 * d / (d + 2) * log(ratio), eps**2 / (4 * (d + 2) * min(1, v + eps / 3))


def sutherland_phase(s2: Real, ck: Real, v: Real, diam: Real, d: Real, eps: Real) -> Tail:
    """Sutherland and Schneider (2015), for one cosine with a random phase."""
    beta = d ** (-d / (d + 1)) + d ** (1 / (d + 1))
    beta *= 2 ** ((5 * d + 1) / (d + 1)) * 3 ** (d / (d + 1))
    ratio = max(1, sutherland_scale(s2, ck) * diam / eps)
    rate = eps**2 / (32 * (d + 1) * min(1, (v + HALF) / 4 + eps / 6))
    return log(beta) + 2 * d / (d + 1) * log(ratio), rate


def hoeffding(events: Real, divisor: Real, eps: Real) -> Tail:
    """Hoeffding's inequality, with a union bound over the events."""
    return log(2 * events), eps**2 / divisor


def solve(bound: Callable[..., Tail], args: list[float], eps: Real, q: Real) -> dict[str, Real]:
    """Find the least D whose bound is at most q, and the q and eps that it achieves."""
    eps, q, args = mpf(eps), mpf(q), exact(args)
    prefactor, rate = bound(*args, eps)
    real = (prefactor - log(q)) / rate
    count = int(mp.ceil(real))

    def excess(error: Real) -> Real:
        a, b = bound(*args, error)
        return a - b * count - log(q)

    return {
        "D": count,
        "D_real": real,
        "q_at_D": exp(prefactor - rate * count),
        "eps_at_D": bisect(excess, eps / 2, eps),
    }
