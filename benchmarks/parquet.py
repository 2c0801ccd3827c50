"""Fleiss' kappa with its standard error from a folder of long Parquet files, through the command.

python benchmarks/parquet.py FOLDER [MILLIONS_OF_RATINGS]

Writes simulated ratings into FOLDER unless it exists: five per subject, by 50,000 raters, in random order in each file.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import agreekit as ak

PER_SUBJECT, RATERS, SUBJECTS_PER_FILE = 5, 50_000, 1_000_000


def write(folder, millions):
    folder.mkdir(parents=True)
    for part in range(millions // PER_SUBJECT):
        generator = np.random.default_rng(part)
        ratings = ak.simulate.guess_or_know(SUBJECTS_PER_FILE, PER_SUBJECT, 5, seed=generator)
        steps = generator.integers(1, RATERS // PER_SUBJECT, ratings.shape)
        table = {
            "item": part * SUBJECTS_PER_FILE + np.arange(ratings.size) // PER_SUBJECT,
            "worker": ((generator.integers(RATERS, size=(len(ratings), 1)) + steps.cumsum(axis=1)) % RATERS).ravel(),
            "label": ratings.ravel().astype(np.int8),
        }
        pl.DataFrame(table).sample(fraction=1, shuffle=True, seed=part).write_parquet(folder / f"{part}.parquet")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if not folder.exists():
        write(folder, int(sys.argv[2]) if sys.argv[2:] else 100)
    started = time.perf_counter()
    subprocess.run(
        [
            sys.executable,
            "-m",
            "agreekit",
            "kappa",
            folder,
            "--subject",
            "item",
            "--rater",
            "worker",
            "--rating",
            "label",
        ],
        check=True,
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"\n{time.perf_counter() - started:.0f} s, {peak:.1f} GB at most. The true kappa is 0.5625.")
