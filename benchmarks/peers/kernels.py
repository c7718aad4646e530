"""Exact kernels, and the maps that scikit-learn draws to approximate them."""

from typing import Any

import numpy as np

from .problem import Methods, Problem, Trial, import_torch


def sklearn_gram(p: Problem) -> Trial:
    """The matrix of x and y under the kernel that the variant names."""
    from sklearn.gaussian_process.kernels import Matern
    from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

    x, y = p.matrix("x"), p.matrix("y")
    calls = {
        "Gaussian": lambda: rbf_kernel(x, y, gamma=p.gamma),
        "Laplacian": lambda: laplacian_kernel(x, y, gamma=1 / p.scale),
        "Matern 5/2": lambda: Matern(p.scale, nu=2.5)(x, y),
    }
    return Trial(calls[p.variant])


def torch_gram(p: Problem) -> Trial:
    """The same in place, with squared distances from one product of padded rows."""
    torch = import_torch()
    x, y = torch.tensor(p.matrix("x")), torch.tensor(p.matrix("y"))
    out, scratch = x.new_ones(len(x), len(y)), x.new_ones(len(x), len(y))

    def squared_distances(gain: float) -> Any:
        left = torch.column_stack([x, x.square().sum(1), x.new_ones(len(x))])
        right = torch.column_stack([-2 * y, y.new_ones(len(y)), y.square().sum(1)])
        return torch.mm(gain * left, right.T, out=out)

    def matern() -> Any:
        squares = squared_distances(5 / p.scale**2).clamp_(min=0)
        r = torch.sqrt(squares, out=scratch)
        return torch.add(r, squares, alpha=1 / 3, out=out).add_(1).mul_(r.neg_().exp_())

    calls = {
        "Gaussian": lambda: squared_distances(-p.gamma).exp_(),
        "Laplacian": lambda: torch.cdist(x, y, p=1).mul_(-1 / p.scale).exp_(),
        "Matern 5/2": matern,
    }
    return Trial(calls[p.variant])


def draw(p: Problem, x: Any, seed: int) -> Any:
    """Return Nystroem for that variant, or else RBFSampler, fitted on x."""
    from sklearn.kernel_approximation import Nystroem, RBFSampler

    kind = Nystroem if p.variant == "Nystroem" else RBFSampler
    return kind(gamma=p.gamma, n_components=p.size, random_state=seed).fit(x)


def fit_map(p: Problem) -> Trial:
    """Time draw, and give the last row's features."""
    x = p.matrix("x")
    return Trial(lambda: draw(p, x, 0), lambda fitted: fitted.transform(x[-1:]))


def drawn_map(p: Problem) -> Trial:
    """Transform by a map from draw."""
    x = p.matrix("x")
    fitted = draw(p, x, 0)
    return Trial(lambda: fitted.transform(x))


def kernel_error(p: Problem) -> Trial:
    """Give the RMS error on all pairs of test rows, over some draws."""
    from sklearn.metrics.pairwise import rbf_kernel

    x, test = p.matrix("x"), p.matrix("test")

    def call() -> Any:
        exact = rbf_kernel(test, gamma=p.gamma)
        features = (draw(p, x, seed).transform(test) for seed in range(p.draws))
        return np.sqrt([np.mean([np.mean((z @ z.T - exact) ** 2) for z in features])])

    return Trial(call)


METHODS: Methods = {
    ("sklearn", "gram"): sklearn_gram,
    ("torch", "gram"): torch_gram,
    ("sklearn", "draw"): fit_map,
    ("sklearn", "drawn map"): drawn_map,
    ("sklearn", "kernel error"): kernel_error,
}
