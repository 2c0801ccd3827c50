"""Time and peak memory of the command, from a long file to kappa with its standard error.

python benchmarks/large_files.py FOLDER     # Linux; writes 0.8 GB of simulated ratings into FOLDER once

Each subject has five ratings by 50,000 raters, and each file's rows are in random order. The true kappa is 0.5625.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from study import in_parallel, print_header, print_row

import agreekit as ak

PER_SUBJECT, RATERS = 5, 50_000
# Each input's name, and the number of its parts and of their subjects.
INPUTS = {
    "small.csv": (1, 100),
    "half_million.csv": (1, 100_000),
    "five_million.csv": (1, 1_000_000),
    "ten_million": (2, 1_000_000),
    "hundred_million": (20, 1_000_000),
}


def long_table(subjects, part):
    generator = np.random.default_rng(part)
    ratings = ak.simulate.guess_or_know(subjects, PER_SUBJECT, 5, seed=generator)
    steps = generator.integers(1, RATERS // PER_SUBJECT, ratings.shape).cumsum(axis=1)
    table = {
        "item": part * subjects + np.arange(ratings.size) // PER_SUBJECT,
        "worker": ((generator.integers(RATERS, size=(subjects, 1)) + steps) % RATERS).ravel(),
        "label": ratings.ravel().astype(np.int8),
    }
    return pl.DataFrame(table).sample(fraction=1, shuffle=True, seed=part)


def write(path):
    parts, subjects = INPUTS[path.name]
    if path.suffix:
        as_text = {name: f"{name}_" + pl.col(name).cast(pl.String) for name in ("item", "worker", "label")}
        long_table(subjects, 0).with_columns(**as_text).write_csv(path)
    else:
        for part in range(parts):
            long_table(subjects, part).write_parquet(path / f"{part}.parquet", mkdir=True)


def run(path):
    options = ["--subject", "item", "--rater", "worker", "--rating", "label", "--json"]
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "agreekit", "kappa", path, *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as command:
        found = json.load(command.stdout)
        peak = os.wait4(command.pid, 0)[2].ru_maxrss / 2**20
    fleiss = found["coefficients"]["Fleiss"]
    return (
        f"{found['ratings']:,}",
        f"{time.perf_counter() - started:.1f}",
        f"{peak:.1f}",
        f"{fleiss['estimate']:.4f} ({fleiss['se']:.4f})",
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    # In other processes, since a child's peak memory starts from its parent's.
    list(in_parallel(write, [folder / name for name in INPUTS if not (folder / name).exists()]))
    print_header("Input", "Ratings", "Seconds", "GB", "Fleiss (se)")
    for name in INPUTS:
        print_row("CSV, text ids and labels" if name.endswith(".csv") else "Parquet folder", *run(folder / name))
