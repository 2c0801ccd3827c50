"""Simulated input for cliffs.py. Each function takes the numbers of subjects, raters and categories."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from PIL import Image

import agreekit as ak

_FOLDER = tempfile.TemporaryDirectory()
FOLDER = Path(_FOLDER.name)


def labels(subjects, raters, categories, gaps=0.1):
    return ak.simulate.missing_completely_at_random(ak.simulate.guess_or_know(subjects, raters, categories), gaps)


def selected(subjects, raters, categories):
    """Gaps that follow the first rater's ratings."""
    return ak.simulate.missing_at_random(ak.simulate.guess_or_know(subjects, raters, categories))


def scores(subjects, raters, categories, gaps=0.1):
    return 10 + ak.simulate.missing_completely_at_random(ak.simulate.latent_normal(subjects, raters), gaps)


def complete(**size):
    return scores(**size, gaps=0)


def pair(**size):
    return labels(**size)[:, :2]


def measured_pair(**size):
    return scores(**size)[:, :2]


def vectors(**size):
    return np.stack([np.roll(labels(**size), feature, axis=0) for feature in range(3)], axis=2)


def counts(**size):
    return pd.DataFrame((labels(**size)[:, :, None] == np.arange(1, size["categories"] + 1)).sum(axis=1))


def cross_table(**size):
    return pd.crosstab(*pair(**size).T)


def _cells(make, size):
    rows = enumerate(labels(**size).tolist())
    return [[None if np.isnan(label) else make(int(label), row) for label in own] for row, own in rows]


def sets(**size):
    return _cells(lambda label, row: {label, 100 + row % 50}, size)


def large_sets(**size):
    """Thirteen labels each, and hardly two subjects alike."""
    shared = np.random.default_rng(0).random((size["subjects"], 60)).argsort(axis=1)[:, :12].tolist()
    return _cells(lambda label, row: {100 + label, *shared[row]}, size)


def spans(**size):
    return _cells(lambda label, row: [(row % 997, row % 997 + 5, str(label)), (1009, 1012, "x")], size)


def boxes(**size):
    return _cells(lambda label, row: [(row % 997, label, 1000, 99, "car"), (0, 200, 9, 209, str(label))], size)


def frame(source=labels, **size):
    return pd.DataFrame(source(**size)).rename(columns=lambda place: f"rater{place + 1}")


def words(**size):
    return frame(**size).map("label {:g}".format, na_action="ignore")


def long(source=labels, **size):
    table = frame(source, **size).rename_axis("subject").reset_index()
    return table.melt("subject", var_name="rater", value_name="rating").dropna()


def crowd(source=labels, **size):
    """Four ratings of each subject, from fifty times the raters."""
    table, raters = long(source, **size | {"raters": 4}), 50 * size["raters"]
    first = np.random.default_rng(0).integers(raters, size=(size["subjects"], 1))
    who = first + np.random.default_rng(1).integers(1, raters // 4, (size["subjects"], 4)).cumsum(axis=1)
    table["rater"] = who[table["subject"], table["rater"].str[-1].astype(int) - 1] % raters
    return ak.Ratings.from_long(table, subject="subject", rater="rater", rating="rating")


def sessions(**size):
    first = long(scores, **size)
    again = first.assign(rating=first["rating"] + np.random.default_rng(1).normal(0, 0.2, len(first)))
    table = pd.concat([first.assign(session=1), again.assign(session=2)])
    return ak.read(table, subject="subject", rater="rater", rating="rating", session="session")


def stations(**size):
    """Each subject is scored at four stations."""
    table = long(scores, **size | {"subjects": 4 * size["subjects"]})
    table = table.assign(subject=table["subject"] // 4, station=table["subject"] % 4)
    return ak.read(table, subject="subject", rater="rater", rating="rating", facet="station")


def conditions(**size):
    """Each subject is rated under three modalities."""
    table = long(**size | {"subjects": 3 * size["subjects"]})
    return table.assign(subject=table["subject"] // 3, modality=np.array(["CT", "MR", "US"])[table["subject"] % 3])


def recording(**size):
    """One long recording, with a stretch of a few seconds for each subject."""
    table = long(**size)
    start = 10 * table.pop("subject") + np.random.default_rng(0).random(len(table)).round(2)
    return table.rename(columns={"rating": "code"}).assign(recording="first", start=start, stop=start + 5)


def with_sites(**size):
    return frame(**size).assign(site=lambda table: [f"site{row % 5}" for row in range(len(table))])


def saved(extension, make=frame, **size):
    path, table = FOLDER / f"ratings.{extension}", pl.from_pandas(make(**size))
    getattr(table, f"write_{'excel' if extension == 'xlsx' else extension}")(path)
    return path


def saved_study(**size):
    ak.read_study(saved("csv", conditions, **size), condition="modality").save(FOLDER / "study.toml", overwrite=True)
    return FOLDER / "study.toml"


def saved_spans(**size):
    """As Prodigy exports them."""
    path = FOLDER / "spans.jsonl"
    tasks = [
        {
            "text": f"document {row}",
            "_input_hash": row,
            "_annotator_id": f"rater{rater}",
            "answer": "accept",
            "spans": [dict(zip(("start", "end", "label"), span, strict=True)) for span in cell],
        }
        for row, cells in enumerate(spans(**size))
        for rater, cell in enumerate(cells)
        if cell
    ]
    pl.DataFrame(tasks).write_ndjson(path)
    return path


def masks(**size):
    """Small discs, with a ring for each category."""
    y, x = np.ogrid[-12:12, -12:12]
    rings = (1 + np.hypot(x, y) * size["categories"] // 17).astype(np.uint8)
    radii = np.clip(complete(**size) - 3, 2, 12)
    return {
        f"rater{at}": {row: rings * (np.hypot(x, y) < one) for row, one in enumerate(own)}
        for at, own in enumerate(radii.T)
    }


def saved_masks(**size):
    folder = Path(tempfile.mkdtemp(dir=FOLDER))
    for rater, own in masks(**size).items():
        (folder / rater).mkdir()
        for subject, mask in own.items():
            Image.fromarray(mask).save(folder / rater / f"{subject}.png")
    return folder
