"""Time and peak memory of the whole command on a file, beside a script of pandas and krippendorff where one fits.

python benchmarks/large_files.py FOLDER [WORD]     # Linux; writes 1 GB of simulated ratings into FOLDER once

With WORD, only the inputs whose name has it. In a long table each subject has five ratings by some of 2,000 raters, or
of 50,000 in a folder, and the rows are in random order. The true alpha is 0.5625.
"""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from study import in_parallel, print_header, print_row

import agreekit as ak

PER_SUBJECT, SUBJECTS_IN_A_PART = 5, 1_000_000
SCRIPT = (
    "import sys, krippendorff, pandas; table = pandas.read_csv(sys.argv[1]); "
    "print(krippendorff.alpha({}, level_of_measurement='nominal'))"
)
COUNTED = "value_counts=table.groupby(['item', 'label']).size().unstack(fill_value=0).to_numpy()"
TURNED = "table.filter(like='rater').to_numpy().T"


def long_table(subjects, raters, part=0):
    generator = np.random.default_rng(part)
    ratings = ak.simulate.guess_or_know(subjects, PER_SUBJECT, 5, seed=generator)
    steps = generator.integers(1, raters // PER_SUBJECT, ratings.shape).cumsum(axis=1)
    table = {
        "item": part * subjects + np.arange(ratings.size) // PER_SUBJECT,
        "worker": ((generator.integers(raters, size=(subjects, 1)) + steps) % raters).ravel(),
        "label": ratings.ravel().astype(np.int8),
    }
    return pl.DataFrame(table).sample(fraction=1, shuffle=True, seed=part)


def long_text(subjects, path):
    as_text = {name: f"{name}_" + pl.col(name).cast(pl.String) for name in ("item", "worker", "label")}
    long_table(subjects, 2_000).with_columns(**as_text).write_csv(path)


def folder_of(parts, path):
    for part in range(parts):
        long_table(SUBJECTS_IN_A_PART, 50_000, part).write_parquet(path / f"{part}.parquet", mkdir=True)


def wide(subjects, raters, others, path):
    ratings = ak.simulate.guess_or_know(subjects, raters, 5).astype(np.int8)
    notes = np.random.default_rng(0).normal(50, 10, (others, subjects)).round(1)
    table = pl.DataFrame(
        {"id": np.arange(subjects)}
        | {f"rater{place}": own for place, own in enumerate(ratings.T, 1)}
        | {f"lab{place}": own for place, own in enumerate(notes, 1)}
    )
    (table.write_excel if path.suffix == ".xlsx" else table.write_csv)(path)


# Each input's name, what writes it, and what the script passes to krippendorff.
INPUTS = {
    "wide, 200 x 5.csv": (partial(wide, 200, 5, 0), TURNED),
    "wide, 1 million x 5.csv": (partial(wide, 1_000_000, 5, 0), TURNED),
    "wide, 1 million x 5, and 30 other columns.csv": (partial(wide, 1_000_000, 5, 30), TURNED),
    "long, 250,000 rows.csv": (partial(long_text, 50_000), COUNTED),
    "long, 5 million rows.csv": (partial(long_text, 1_000_000), COUNTED),
    "wide, 50,000 x 300.xlsx": (partial(wide, 50_000, 300, 0), None),
    "Parquet folder, 10 million rows": (partial(folder_of, 10_000_000 // PER_SUBJECT // SUBJECTS_IN_A_PART), None),
    "Parquet folder, 100 million rows": (partial(folder_of, 100_000_000 // PER_SUBJECT // SUBJECTS_IN_A_PART), None),
}


def write(path):
    INPUTS[path.name][0](path)


def run(*arguments):
    """What a process prints, its seconds and its GB. A short one is timed as the best of three."""
    times = []
    while len(times) < 3 and sum(times) < 20:
        started = time.perf_counter()
        with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as one:
            printed = json.load(one.stdout)
            peak = os.wait4(one.pid, 0)[2].ru_maxrss / 2**20
        times.append(time.perf_counter() - started)
    return printed, f"{min(times):.2f} s, {peak:.2f} GB"


def compared(path):
    found, ours = run("-m", "agreekit", "krippendorff", path, "--json")
    alpha, theirs = found["coefficients"]["alpha"], ""
    if argument := INPUTS[path.name][1]:
        value, theirs = run("-c", SCRIPT.format(argument), path)
        assert abs(value - alpha["estimate"]) < 1e-9
    return ours, theirs, f"{alpha['estimate']:.4f} ({alpha['se']:.4f})"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    paths = [folder / name for name in INPUTS if "".join(sys.argv[2:]) in name]
    # In other processes, since a child's peak memory starts from its parent's.
    list(in_parallel(write, [path for path in paths if not path.exists()]))
    print_header("Input", "agreekit", "The script", "Alpha (se)")
    for path in paths:
        print_row(path.name, *compared(path))
