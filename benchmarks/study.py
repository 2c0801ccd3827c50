"""What the simulation studies share."""

import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def _quiet():
    warnings.filterwarnings("ignore", category=UserWarning)


def in_parallel(function, jobs):
    """Yield function(job) for each job, in order."""
    # Fresh workers read this, and then keep to one core each.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=_quiet) as pool:
        yield from pool.map(function, jobs)


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print_row(*names)
    print("|" + "---|" * len(names))
