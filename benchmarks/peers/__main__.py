"""`python -m peers MODULE` answers requests as the Go worker does; see internal/wire."""

import importlib
import json
import math
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from . import fits, kernels, models, named_maps, transforms
from .problem import Problem, Trial, threads

METHODS = transforms.METHODS | kernels.METHODS | models.METHODS | fits.METHODS | named_maps.METHODS


def measure(trial: Trial, batch: int, budget: float) -> dict[str, Any]:
    """Time batches of calls for a budget of seconds. Freeing an output is not timed."""
    least, end = math.inf, time.perf_counter() + budget
    output = None
    while least == math.inf or time.perf_counter() < end:
        output = None
        start = time.perf_counter()
        for _ in range(batch):
            output = trial.call()
        least = min(least, (time.perf_counter() - start) / batch)
    return {"seconds": least, "values": np.ravel(trial.values(output))}


def version_of(library: str) -> str:
    """Return a library's name and version, and for PyTorch its build."""
    module = importlib.import_module(library)
    version = f"{library} {module.__version__}"
    if library == "torch":
        return version + (" (MKL)" if module.backends.mkl.is_available() else " (generic)")
    return version


def main() -> None:
    """Answer requests until the input ends."""
    library = sys.argv[1]
    os.environ["JAX_ENABLE_X64"] = "1"
    if library == "jax" and sys.platform == "linux":  # it takes a thread for each CPU it may use
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads() :])
    version = version_of(library)

    trials: dict[tuple[str, Problem], Trial] = {}
    for line in sys.stdin:
        request = json.loads(line)
        problem = Problem(Path(request["dir"]), **request["settings"])
        trials = {key: t for key, t in trials.items() if key[1].folder == problem.folder}
        key = request["method"], problem
        if key not in trials:
            trials[key] = METHODS[library, request["method"]](problem)
        reply = {}
        if request["batch"]:
            reply = measure(trials[key], request["batch"], request["budget"])
            if reply["values"].dtype != problem.dtype:
                raise TypeError(f"{request['method']} gave {reply['values'].dtype}")
            reply |= {"values": reply["values"].tolist(), "version": version}
        print(json.dumps(reply), flush=True)


main()
