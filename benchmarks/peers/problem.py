"""What a method is given, and what it returns."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Problem:
    """The folder of a request's matrices, and its settings."""

    folder: Path
    float32: bool
    variant: str
    size: int
    scale: float
    alpha: float
    tolerance: float
    effort: float
    classes: int
    seed: int
    draws: int

    @property
    def dtype(self) -> str:
        """The precision to compute in."""
        return "float32" if self.float32 else "float64"

    @property
    def gamma(self) -> float:
        """The length scale as scikit-learn's RBF kernel takes it."""
        return 0.5 / self.scale**2

    def matrix(self, name: str) -> Any:
        """Read a matrix in gonum's format, whose 40-byte header has the shape at byte 8."""
        shape = np.fromfile(self.folder / name, "<i8", count=2, offset=8)
        return np.fromfile(self.folder / name, "<f8", offset=40).reshape(shape).astype(self.dtype)

    def given_map(self) -> tuple[Any, Any, Any]:
        """Return x, the frequencies as d x D, and the phases."""
        return self.matrix("x"), self.matrix("w").T.copy(), self.matrix("b")[0]


@dataclass
class Trial:
    """A method set up for one problem."""

    call: Callable[[], Any]
    # Gives the values to check from a call's output, and is not timed. The default is the last row.
    values: Callable[[Any], Any] = lambda output: np.asarray(output)[-1]


# A module's methods, by library and name.
Methods = dict[tuple[str, str], Callable[[Problem], Trial]]


def threads() -> int:
    """Return the number of threads that this process may use."""
    return int(os.environ["OMP_NUM_THREADS"])


def import_torch() -> Any:
    """Return PyTorch, set to this process's threads and to keep no gradients."""
    import torch

    torch.set_num_threads(threads())
    torch.set_grad_enabled(False)
    return torch
