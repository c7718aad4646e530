"""The limit kernels of random networks, in mpmath."""

import functools

import mpmath as mp
from kernel_formulas import Real, exact
from mpmath import exp, fsum, mpf, pi, sqrt

TAIL = 15.5  # standard deviations, past which the normal density is under 1e-52


def tanh_kernel(a: Real, b: Real, c: Real) -> Real:
    """Integrate tanh(u) tanh(v), for variances a and b and covariance c, by the trapezoid rule.

    With u = sqrt(a) s and v = slope s + tau t for standard normal s and t, the two steps are
    chosen to put every v on one lattice, so each tanh is computed once.
    """
    step = mpf("0.085") / max(1, sqrt(a), sqrt(b))
    slope, tau = c / sqrt(a), sqrt(max(0, b - c * c / a))

    def weight(i: int, h: Real) -> Real:
        return h * exp(-((i * h) ** 2) / 2) / sqrt(2 * pi)

    outer = {
        i: 2 * weight(i, step) * mp.tanh(sqrt(a) * i * step) for i in range(1, int(TAIL / step) + 1)
    }
    if tau < mpf(10) ** -24:
        return fsum(w * mp.tanh(slope * i * step) for i, w in outer.items())
    outer_stride = int(mp.ceil(abs(slope) / tau))
    spacing = abs(slope) * step / outer_stride
    inner_stride = int(tau * step / spacing)
    inner_step = inner_stride * spacing / tau
    inner = range(-int(TAIL / inner_step), int(TAIL / inner_step) + 1)
    weights = [weight(j, inner_step) for j in inner]
    lattice = functools.cache(lambda n: mp.tanh(n * spacing))
    return mp.sign(c) * fsum(
        w * mp.fdot(weights, [lattice(i * outer_stride + j * inner_stride) for j in inner])
        for i, w in outer.items()
    )


def limit_kernel(
    activation: str, weight_std: float, bias_std: float, x: list[float], y: list[float]
) -> tuple[Real, Real]:
    """Return the kernel, and the variance of one unit or None if it has no closed form."""
    a, b, c = (
        mpf(weight_std) ** 2 * mp.fdot(exact(u), exact(v)) + mpf(bias_std) ** 2
        for u, v in ((x, x), (y, y), (x, y))
    )
    if a == 0 or b == 0:
        return mpf(0), mpf(0)
    if activation == "erf":
        return 2 / pi * mp.asin(2 * c / sqrt((1 + 2 * a) * (1 + 2 * b))), None
    if activation == "tanh":
        return (tanh_kernel(a, b, c) if c else mpf(0)), None
    rho = c / sqrt(a * b)
    if abs(rho) > 1 - mpf(10) ** -45:
        rho = mp.sign(rho)
    supplement, sine = mp.acos(-rho), sqrt(1 - rho * rho)  # pi - theta, and sin theta
    if activation == "step":
        k = supplement / (2 * pi)
        return k, k * (1 - k)
    k = sqrt(a * b) * (sine + supplement * rho) / (2 * pi)
    return k, a * b * (3 * sine * rho + supplement * (1 + 2 * rho * rho)) / (2 * pi) - k * k
