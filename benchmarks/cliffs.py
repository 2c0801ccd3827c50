"""Looks for cliffs: every public function, way in and command, at a small, a usual and ten times the usual size.

python benchmarks/cliffs.py [WORD]     # only the cases whose name has WORD

Each case grows along its subjects, raters and categories in turn. The cases whose time grows most come first. Time is
the processor's, and memory the peak that tracemalloc sees, which leaves out what Polars holds.
"""

import contextlib
import io
import json
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from study import print_header, print_row

import agreekit as ak
from agreekit.cli import main

USUAL = {"subjects": 2000, "raters": 4, "categories": 4}
SMALL = USUAL | {"subjects": 50}
FOLDER = tempfile.TemporaryDirectory()


def labels(subjects, raters, categories, gaps=0.1):
    return ak.simulate.missing_completely_at_random(ak.simulate.guess_or_know(subjects, raters, categories), gaps)


def scores(subjects, raters, categories, gaps=0.1):
    return ak.simulate.missing_completely_at_random(ak.simulate.latent_normal(subjects, raters), gaps)


def cells(make, **size):
    return [
        [None if np.isnan(label) else make(int(label), row) for label in own] for row, own in enumerate(labels(**size))
    ]


def frame(**size):
    return pd.DataFrame(labels(**size)).rename(columns=lambda place: f"rater{place + 1}")


def long(**size):
    return frame(**size).rename_axis("subject").reset_index().melt("subject", var_name="rater", value_name="rating")


def with_sites(**size):
    return frame(**size).assign(site=lambda table: [f"site{row % 5}" for row in range(len(table))])


def saved(extension, **size):
    path, table = Path(FOLDER.name) / f"ratings.{extension}", frame(**size)
    if extension == "json":
        path.write_text(json.dumps(json.loads(table.to_json(orient="records"))))
    else:
        {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}[extension](path, index=False)
    return path


def command(name, path):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        if main([*name.split(), str(path), "--scale", "ordinal", "-o", f"{FOLDER.name}/out.html"]):
            raise ak.AgreementError("The command stopped.")


def kappa(data, method=None, **options):
    return ak.kappa(data, weight="nominal", **options).confint(method=method)


COMPLETE = partial(scores, gaps=0)
COMMANDS = ("table", "inspect", "kappa", "krippendorff", "icc", "diagnose", "conflicts", "consensus", "report")
CASES = {
    "kappa": (labels, kappa),
    "kappa, bootstrap": (labels, partial(kappa, method="bootstrap")),
    "kappa, jackknife": (labels, partial(kappa, method="jackknife")),
    "kappa, generalize": (labels, lambda x: ak.kappa(x, weight="nominal").confint(generalize=True)),
    "krippendorff_alpha": (labels, partial(ak.krippendorff_alpha, level="ordinal")),
    "krippendorff_alpha, sets": (partial(cells, lambda label, row: {label, 100 + row % 50}), ak.krippendorff_alpha),
    "cronbach_alpha": (scores, ak.cronbach_alpha),
    "icc": (COMPLETE, lambda x: ak.icc(x).confint()),
    "icc, gaps": (scores, lambda x: ak.icc(x).confint()),
    "bland_altman": (scores, lambda x: ak.bland_altman(x[:, :2]).confint()),
    "kendall_w": (COMPLETE, ak.kendall_w),
    "object_agreement": (partial(cells, lambda label, row: [(0, 5, str(label)), (9, 12, "x")]), ak.object_agreement),
    "crosstab": (labels, lambda x: ak.crosstab(x[:, :2])),
    "compare": (labels, lambda x: ak.compare([ak.kappa(part, weight="nominal") for part in (x[:, :2], x[:, 2:])])),
    "diagnose": (labels, partial(ak.diagnose, weight="nominal")),
    "judge": (labels, partial(ak.judge, judge="rater1", weight="nominal")),
    "alt_test": (labels, partial(ak.alt_test, judge="rater1")),
    "consensus": (labels, ak.consensus),
    "conflicts": (labels, ak.conflicts),
    "plan": (labels, partial(ak.plan, width=0.1, weight="nominal")),
    "table, by": (with_sites, partial(ak.table, by="site")),
    "from lists": (lambda **size: labels(**size).tolist(), kappa),
    "from a dict": (lambda **size: frame(**size).to_dict("list"), kappa),
    "from pandas": (frame, kappa),
    "from Polars": (lambda **size: pl.from_pandas(frame(**size)), kappa),
    "from a long table": (long, lambda table: kappa(ak.read(table))),
    **{
        f"from {kind}": (partial(saved, kind), lambda path: kappa(ak.read(path)))
        for kind in ("csv", "xlsx", "json", "parquet")
    },
    **{f"agreekit {name}": (partial(saved, "csv"), partial(command, name)) for name in COMMANDS},
}


def seconds(job, data):
    start = time.process_time()
    job(data)
    return time.process_time() - start


def peak(job, data):
    tracemalloc.start()
    job(data)
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return used


def measured(make, job):
    """Seconds when small and when usual, the growth in time along each axis, and that of memory along the subjects."""
    small = min(seconds(job, make(**SMALL)) for _ in range(2))
    data = make(**USUAL)
    usual, memory, growth = min(seconds(job, data) for _ in range(2)), peak(job, data), []
    for axis, size in USUAL.items():
        data = make(**USUAL | {axis: 10 * size})
        try:
            growth.append(seconds(job, data) / usual)
        except ak.AgreementError:
            growth.append(np.nan)
        if axis == "subjects":
            memory = peak(job, data) / memory
    return small, usual, *growth, memory


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = {name: measured(*case) for name, case in CASES.items() if "".join(sys.argv[1:]) in name}
    print_header("Case", "Small, ms", "Usual, ms", *(f"10 x {axis}" for axis in USUAL), "Memory at 10 x subjects")
    for name, (small, usual, *growth) in sorted(found.items(), key=lambda item: -np.nanmax(item[1][2:])):
        print_row(
            name,
            f"{1000 * small:.1f}",
            f"{1000 * usual:.1f}",
            *(f"{one:.1f}".replace("nan", "stops") for one in growth),
        )
