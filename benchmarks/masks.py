"""How often the intervals for masks cover the truth, and how long hard inputs take.

python benchmarks/masks.py [REPLICATIONS]
"""

import sys
import time
from dataclasses import replace
from itertools import product

import numpy as np
from study import print_header, print_row

import agreekit as ak
from agreekit.data.ratings import Subjects
from agreekit.inference.evidence import Evidence
from agreekit.inference.sample import Sample

POPULATION = 1000


def outlines(subjects, raters, failures, generator):
    """Ellipses of skewed sizes and difficulties. A rater who fails draws nothing, or draws in the wrong place."""
    y, x = np.ogrid[-32:32, -32:32]
    masks = {f"r{rater}": {} for rater in range(raters)}
    for subject in range(subjects):
        radius, noise = min(9 * generator.lognormal(0, 0.35), 22), generator.lognormal(-0.3, 0.5)
        for own in masks.values():
            down, across, high, wide = noise * generator.normal(size=4)
            has_failed, is_empty = generator.random(2) < (failures, 0.5)
            inside = ((y - down) / (radius + high)) ** 2 + ((x - across - 15 * has_failed) / (radius + wide)) ** 2 < 1
            own[subject] = inside & (not (has_failed and is_empty))
    return masks


def coverage(whole, subjects, replications, generator):
    """Samples are drawn from the subjects of one large fit, whose figures are the truth."""
    ratings, model, found = whole._given, whole._evidence.refit, []
    for _ in range(replications):
        copies = generator.multinomial(subjects, np.full(POPULATION, 1 / POPULATION)).astype(float)
        store = replace(ratings.store, frequency=copies).take(copies > 0)
        sample = Sample(replace(ratings, stores=(store,), identity=Subjects()), (store,), slice(None))
        evidence = Evidence.of(sample, model((store,)), model, "adjusted")
        ends = [(name, evidence.interval(name, rule, 0.95)) for name, rule in FIGURES]
        found.append([(lower <= whole.estimate[name] <= upper, upper - lower) for name, (lower, upper) in ends])
    return np.nanmean(found, axis=0).ravel()


def organs(raters, labels, shift):
    """Two subjects of 192 x 192 x 64 voxels."""
    generator, axes = np.random.default_rng(0), np.ix_(*(np.linspace(-1, 1, side) for side in (192, 192, 64)))
    parts = 1 + ((axes[0] + 0.5) * labels // 1.001).clip(0, labels - 1).astype(np.uint8)

    def drawn():
        moved = zip(axes, generator.normal(0, shift, 3), strict=True)
        return parts * (sum((axis - by) ** 2 for axis, by in moved) < 0.25)

    return {f"r{rater}": [drawn(), drawn()] for rater in range(raters)}


FIGURES = (("Dice", "adjusted"), ("Dice", "log"), ("HD95", "adjusted"))

if __name__ == "__main__":
    print_header("Raters", "Failures", "Subjects", "Dice", "Width", "Dice, log", "Width", "HD95", "Width")
    for raters, failures in product((2, 5), (0, 0.03)):
        generator = np.random.default_rng(raters)
        whole = ak.mask_agreement(outlines(POPULATION, raters, failures, generator))
        for subjects in (10, 30, 100):
            figures = coverage(whole, subjects, int(sys.argv[1]) if sys.argv[1:] else 1000, generator)
            print_row(raters, failures, subjects, *(f"{value:.3f}" for value in figures))
    print()
    print_header("Input", "mask_agreement, s", "consensus, s")
    cases = {"4 raters": (4, 1, 0.015), "badly displaced": (4, 1, 0.25), "50 labels": (4, 50, 0.015)}
    for name, sizes in (cases | {"30 raters": (30, 1, 0.015)}).items():
        masks, times = {rater: dict(enumerate(own)) for rater, own in organs(*sizes).items()}, []
        for analysis in (ak.mask_agreement, ak.consensus):
            start = time.perf_counter()
            analysis(masks).summary()
            times.append(f"{time.perf_counter() - start:.2f}")
        print_row(name, *times)
