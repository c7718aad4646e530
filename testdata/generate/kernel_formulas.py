"""Values and spectral moments of the shift-invariant kernels, in mpmath."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import mpmath as mp
from mpmath import cos, exp, fprod, fsum, mpf, pi, sin, sqrt

type Real = Any  # an mpf, or a float where that is exact
type Params = dict[str, Any]

mp.mp.dps = 50
HALF = mpf(1) / 2


def exact(values: Iterable[float]) -> list[Real]:
    """Convert floats without rounding."""
    return [mpf(v) for v in values]


def per_column(values: list[float], d: int) -> list[Real]:
    """Repeat a single value for each of d columns."""
    return exact(values) * d if len(values) == 1 else exact(values)


def bisect(f: Callable[[Real], Real], low: Real, high: Real, steps: int = 170) -> Real:
    """Find a root of f, which is positive at low and negative at high."""
    for _ in range(steps):
        middle = (low + high) / 2
        if f(middle) > 0:
            low = middle
        else:
            high = middle
    return high


def matern(nu: Real, r: Real) -> Real:
    """Evaluate the Matern kernel at r length scales."""
    if r == 0:
        return mpf(1)
    z = sqrt(2 * nu) * r
    return 2 ** (1 - nu) / mp.gamma(nu) * z**nu * mp.besselk(nu, z)


def components(
    params: Params, scales: list[float], d: int
) -> Iterator[tuple[Real, list[Real], list[Real]]]:
    """Yield the share, angular mean and length scales of each part of a spectral mixture."""
    weights = exact(params["weights"])
    for i, weight in enumerate(weights):
        part = slice(i * d, (i + 1) * d)
        mean = [2 * pi * cycles for cycles in exact(params["means"][part])]
        yield weight / fsum(weights), mean, exact(scales[part])


def kernel(name: str, params: Params, scales: list[float], delta: list[Real]) -> Real:
    """Evaluate a kernel at the offset delta = x - y."""
    d = len(delta)
    if name == "spectral_mixture":
        return fsum(
            share
            * exp(-fsum((t / s) ** 2 for t, s in zip(delta, lengths, strict=True)) / 2)
            * cos(mp.fdot(mean, delta))
            for share, mean, lengths in components(params, scales, d)
        )
    lengths = per_column(scales, d)
    if name == "periodic":
        columns = zip(delta, per_column(params["period"], d), lengths, strict=True)
        return exp(-2 * fsum((sin(pi * t / period) / s) ** 2 for t, period, s in columns))
    scaled = [t / s for t, s in zip(delta, lengths, strict=True)]
    r = sqrt(mp.fdot(scaled, scaled))
    match name:
        case "gaussian":
            return exp(-r * r / 2)
        case "laplacian":
            return exp(-fsum(abs(t) for t in scaled))
        case "cauchy":
            return fprod(1 / (1 + t * t) for t in scaled)
        case "matern":
            return matern(mpf(params["nu"]), r)
        case "rational_quadratic":
            alpha = mpf(params["alpha"])
            return (1 + r * r / (2 * alpha)) ** -alpha
    raise ValueError(name)


@functools.cache
def matern_steepest(nu: Real) -> Real:
    """Find the largest squared slope of the Matern kernel at unit length scale, for nu > 1/2."""

    def curvature(z: Real) -> Real:
        return 1 - z * mp.besselk(nu - 2, z) / mp.besselk(nu - 1, z)

    with mp.workdps(15):
        z = bisect(curvature, mpf("0.001"), sqrt(2 * nu) + 1, 12)
    z = mp.findroot(curvature, (z, z * mpf("1.0001")))
    return (sqrt(2 * nu) * 2 ** (1 - nu) / mp.gamma(nu) * z**nu * mp.besselk(nu - 1, z)) ** 2


def moments(name: str, params: Params, scales: list[float], d: int) -> tuple[Real, Real, Real]:
    """Return E|w|^2, the closed-form bound on |grad k|^2, and its supremum or None."""
    if name == "spectral_mixture":
        second = slope = mpf(0)
        for share, mean, lengths in components(params, scales, d):
            second += share * (fsum(s**-2 for s in lengths) + mp.fdot(mean, mean))
            slope += share * sqrt(1 / (mp.e * min(lengths) ** 2) + mp.fdot(mean, mean))
        return second, slope**2, None
    lengths = per_column(scales, d)
    if name == "periodic":
        seconds, slopes = [], []
        for period, length in zip(per_column(params["period"], d), lengths, strict=True):
            kappa = length**-2
            peak = 2 * kappa / (1 + sqrt(1 + 4 * kappa**2))
            seconds.append((2 * pi / period) ** 2 * kappa)
            slopes.append(seconds[-1] * peak * exp(2 * kappa * (peak - 1)))
        bound = min(fsum(slopes), max(seconds) / mp.e)
        return fsum(seconds), bound, bound if d == 1 else None
    total, largest = fsum(s**-2 for s in lengths), min(lengths) ** -2
    match name:
        case "gaussian":
            return total, largest / mp.e, largest / mp.e
        case "laplacian":
            return mp.inf, total, total
        case "cauchy":
            bound = largest * 2 * d / (d + 1) * (mpf(2 * d + 1) / (2 * d + 2)) ** (2 * d + 1)
            return 2 * total, bound, bound if min(lengths) == max(lengths) else None
        case "rational_quadratic":
            a = 2 * mpf(params["alpha"])
            bound = largest * a / (a + 1) * ((a + 1) / (a + 2)) ** (a + 2)
            return total, bound, bound
    nu = mpf(params["nu"])
    second = total * nu / (nu - 1) if nu > 1 else mp.inf
    if nu < HALF:
        return second, mp.inf, mp.inf
    if nu == HALF:
        return second, largest, largest
    if nu == 1.5:
        unit = 3 * exp(-2)
    elif nu == 2.5:
        unit = 5 * mp.phi**6 * exp(-2 * mp.phi) / 9
    else:
        unit = min(mpf(1), nu / mp.e * (mp.gamma(nu - HALF) / mp.gamma(nu)) ** 2)
    return second, largest * unit, largest * matern_steepest(nu)
