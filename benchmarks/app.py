"""Seconds that each step takes in the app, in Chromium, on simulated files. It needs the dev extra.

python benchmarks/app.py [part of a file's name]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "app"))
from driving import User, running_app

LABELS = np.array(["none", "mild", "moderate", "severe"])
STEPS = ("Reading", "Untick", "Table", "Variable", "Consensus")


def noisy(truth, rng):
    return LABELS[np.where(rng.random(len(truth)) < 0.7, truth, rng.integers(0, 4, len(truth)))]


def wide(subjects, variables, rng):
    columns = {"id": np.arange(subjects)}
    for variable, truth in enumerate(rng.integers(0, 4, (variables, subjects))):
        columns |= {f"q{variable}_" * (variables > 1) + f"reader{one}": noisy(truth, rng) for one in (1, 2, 3)}
    return pl.DataFrame(columns), "q0_reader1" if variables > 1 else "reader1"


def crowd(subjects, workers, rng):
    subject = np.arange(subjects).repeat(5)
    worker = (rng.integers(0, workers, subjects).repeat(5) + np.tile(np.arange(5), subjects)) % workers
    label = noisy(rng.integers(0, 4, subjects)[subject], rng)
    table = pl.DataFrame({"item": subject, "worker": worker, "label": label})
    return table.with_columns(
        pl.format("doc-{}", "item").alias("item"), pl.format("W{}", "worker").alias("worker")
    ), "W1"


FILES = {
    "200 subjects x 3 raters": (wide, 200, 1),
    "200 subjects x 100 variables": (wide, 200, 100),
    "100,000 subjects x 3 raters": (wide, 100_000, 1),
    "1 million subjects x 3 raters": (wide, 1_000_000, 1),
    "250,000 ratings by 2,000 workers": (crowd, 50_000, 2_000),
    "2.5 million ratings by 2,000 workers": (crowd, 500_000, 2_000),
}


def timed(step, *arguments):
    started = time.perf_counter()
    step(*arguments)
    return time.perf_counter() - started


def main(wanted=""):
    print("| File |", " | ".join(STEPS), "|\n|---|" + "---|" * len(STEPS))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for name, (build, *sizes) in ((name, one) for name, one in FILES.items() if wanted in name):
            table, tick = build(*sizes, np.random.default_rng(27))
            table.write_csv(path := Path(folder, "ratings.csv"))
            with running_app(folder) as (_, address):
                user = User(browser, address)
                seconds = [
                    timed(user.upload, path),
                    timed(user.tick, "Raters" if build is crowd else "Columns of ratings", tick),
                ]
                seconds += [timed(user.go, page) for page in STEPS[2:]]
                assert not user.page.locator(".notice.error").count()
            print(f"| {name} |", " | ".join(f"{one:.1f}" for one in seconds), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
