"""The command line of the generators that run scikit-learn.

The last digits depend on the BLAS and the CPU, so --check compares numbers and not text.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import sklearn


def compare(got: Any, want: Any, name: str) -> None:
    """Raise an error that names a field that differs by more than rounding."""
    if isinstance(want, dict):
        np.testing.assert_equal(list(got), list(want), err_msg=name)
        for key in want.keys() - {"about"}:  # which names the versions
            compare(got[key], want[key], f"{name}: {key}")
        return
    # L-BFGS stops where rounding ends its line search, some 1e-6 from the optimum.
    tolerance = 1e-4 if name.endswith("lbfgs_max_coef_diff") else 1e-10
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, err_msg=name)


def print_or_check(fixture: dict[str, Any]) -> None:
    """Print the fixture as JSON, or check a file against it."""
    parser = argparse.ArgumentParser(description="scikit-learn's results on generated rows")
    parser.add_argument("--check", type=Path, metavar="FILE", help="compare instead of printing")
    path = parser.parse_args().check
    if path is None:
        json.dump(fixture, sys.stdout, separators=(",", ":"), default=lambda array: array.tolist())
    else:
        compare(fixture, json.loads(path.read_text()), str(path))
        print(f"scikit-learn {sklearn.__version__} reproduces {path}")
