"""Coverage of F1's default interval, and with `speed` the time of whole commands on large files."""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

import agreekit as ak
from agreekit.data.labels import Marks, label_array
from agreekit.data.ratings import Subjects
from agreekit.data.scale import Scale
from agreekit.data.store import Store

SAMPLES = 400
SIZES = {
    "even": lambda generator, n: generator.poisson(6, n),
    "sparse": lambda generator, n: generator.poisson(1, n),
    "uneven": lambda generator, n: generator.poisson(generator.lognormal(1.2, 1.2, n)),
}


def coverage(documents: int, sizes: str, f1: float, generator: np.random.Generator) -> tuple[float, float]:
    """Two raters each find an object with a chance p that varies by document, so F1 is E[p^2] / E[p]."""
    # With p from Beta(a, b) that is (a + 1) / (a + b + 1). Near 1, most errors then lie in a few bad documents.
    a, b = 5 * f1 - 1, 5 * (1 - f1)
    found = []
    for _ in range(SAMPLES):
        design = list(zip(SIZES[sizes](generator, documents), generator.beta(a, b, documents), strict=True))
        cells = [
            Marks((start, start + 1, "x") for start in np.flatnonzero(generator.random(size) < chance).tolist())
            for size, chance in 2 * design
        ]
        store = Store.from_grid(np.arange(len(cells)).reshape(2, -1), len(cells), ("A", "B"))
        lower, upper = ak.object_agreement(ak.Ratings((store,), Scale(label_array(cells)), Subjects())).confint()["F1"]
        found.append((lower <= f1 <= upper, upper - lower))
    covered, width = np.mean(found, axis=0)
    return covered, width


def spans(documents: int, each: int, raters: int, generator: np.random.Generator) -> str:
    lines = []
    for document, rater in product(range(documents), "ABCDE"[:raters]):
        starts = (10 * np.arange(each) + (generator.random(each) < 0.1)).tolist()
        found = [{"start": start, "end": start + 5, "label": "xyz"[start % 3]} for start in starts]
        record = {"_input_hash": document, "_annotator_id": rater, "answer": "accept", "spans": found}
        lines.append(json.dumps(record | {"text": "x" * 10 * each}))
    return "\n".join(lines)


def boxes(images: int, each: int, raters: int, generator: np.random.Generator) -> str:
    found, names = [], [f"rater{at}" for at in range(raters)]
    for image in range(images):
        true = np.hstack([generator.uniform(0, 80 * each**0.5, (each, 2)), generator.uniform(40, 120, (each, 2))])
        for rater in names:
            drawn = (true + generator.normal(0, 4, true.shape)).round(1).tolist()
            found += [
                {"image_id": image, "category_id": k % 3, "bbox": box, "rater": rater} for k, box in enumerate(drawn)
            ]
    return json.dumps(
        {
            "images": [{"id": at, "file_name": f"{at}.jpg", "rater_list": names} for at in range(images)],
            "annotations": [{"id": at} | box for at, box in enumerate(found)],
            "categories": [{"id": at, "name": name} for at, name in enumerate("xyz")],
        }
    )


def speed(generator: np.random.Generator) -> None:
    jobs = [
        (spans, "jsonl", 50_000, 10, 2),
        (spans, "jsonl", 2, 250_000, 2),
        (boxes, "json", 10_000, 10, 3),
        (boxes, "json", 10, 10_000, 3),
        (boxes, "json", 1_000, 10, 30),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for make, extension, subjects, each, raters in jobs:
            path = Path(folder) / f"marks.{extension}"
            path.write_text(make(subjects, each, raters, generator))
            start, before = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run([sys.executable, "-m", "agreekit", "objects", path], check=True, stdout=subprocess.DEVNULL)
            wall, used = time.perf_counter() - start, sum(os.times()[2:4]) - before
            print(
                f"{subjects:,} subjects x {raters} raters x {each:,} {make.__name__}: {wall:.1f} s, {used:.1f} of CPU"
            )


if __name__ == "__main__":
    seeded = np.random.default_rng(0)
    if sys.argv[1:] == ["speed"]:
        speed(seeded)
    else:
        for case in product((20, 50, 100), SIZES, (0.5, 0.8, 0.95, 0.99)):
            print(*case, "coverage {:.3f}, width {:.2f}".format(*coverage(*case, seeded)), flush=True)
