"""Slow implementations straight from the definitions. They share no code with the package.

Ratings are arrays of subjects x raters with scores, and NaN for gaps.
"""

from collections import Counter
from itertools import combinations, product
from math import pi, prod, sin, sqrt

import numpy as np


def subjects(text):
    """'aab a.b' as a list of rows, with None for each point."""
    return [[None if letter == "." else letter for letter in word] for word in text.split()]


def pair_loss(weight, scale):
    low, high, step = min(scale), max(scale), scale[1] - scale[0]
    formula = {
        "nominal": lambda a, b: 1.0,
        "linear": lambda a, b: abs(a - b),
        "quadratic": lambda a, b: (a - b) ** 2,
        "radical": lambda a, b: sqrt(abs(a - b)),
        "ordinal": lambda a, b: sum(range(abs(scale.index(a) - scale.index(b)) + 1)),
        "ratio": lambda a, b: ((a - b) / (a + b)) ** 2,
        "circular": lambda a, b: sin(pi * (a - b) / (high - low + step)) ** 2,
        "bipolar": lambda a, b: (a - b) ** 2 / ((a + b - 2 * low) * (2 * high - a - b)),
    }.get(weight, weight)
    largest = max(formula(a, b) for a, b in combinations(scale, 2))
    return lambda a, b: 0.0 if a == b else formula(a, b) / largest


def kernel(weight, scale, g):
    if weight == "hubert":
        return lambda ratings: float(len(set(ratings)) > 1)
    loss = pair_loss(weight, scale)
    if g == 2:
        return lambda ratings: loss(*ratings)
    if weight == "nominal":
        return lambda ratings: 1 - max(Counter(ratings).values()) / g
    if weight == "quadratic":
        return lambda ratings: float(np.var(ratings))
    return lambda ratings: min(sum(loss(centre, rating) for rating in ratings) for centre in scale) / g


def expectation(function, scale, margins):
    """Of independent draws, one from each margin."""
    return sum(
        prod(margin[code] for margin, code in zip(margins, codes, strict=True))
        * function([scale[code] for code in codes])
        for codes in product(range(len(scale)), repeat=len(margins))
    )


def chance(function, scale, g, margins, pooled):
    found = {
        "Fleiss": expectation(function, scale, [pooled] * g),
        "Brennan-Prediger": expectation(function, scale, [np.full(len(scale), 1 / len(scale))] * g),
    }
    if margins is not None:
        found["Conger"] = np.mean([expectation(function, scale, chosen) for chosen in combinations(margins, g)])
    if g == 2:
        agreement = sum(1 - function([a, b]) for a in scale for b in scale)
        found["Gwet"] = 1 - agreement / (len(scale) * (len(scale) - 1)) * sum(pooled * (1 - pooled))
    return found


def indicators(x, scale):
    return (x[:, :, None] == np.array(scale)).astype(float)


def ipw(x, weight, g, scale, w=None):
    w, function = np.ones(len(x)) if w is None else w, kernel(weight, scale, g)
    means = []
    for chosen in combinations(range(x.shape[1]), g):
        rows = [row for row in range(len(x)) if not np.isnan(x[row, chosen]).any()]
        means.append(np.average([function(list(x[row, chosen])) for row in rows], weights=w[rows]))
    totals = np.einsum("i,irc->rc", w, indicators(x, scale))
    margins = totals / totals.sum(axis=1, keepdims=True)
    return {
        name: 1 - np.mean(means) / value
        for name, value in chance(function, scale, g, margins, margins.mean(axis=0)).items()
    }


def fleiss_cuzick(x, weight, g, scale, w=None):
    w, function = np.ones(len(x)) if w is None else w, kernel(weight, scale, g)
    rated = [list(row[~np.isnan(row)]) for row in x]
    means = [np.mean([function(chosen) for chosen in combinations(row, g)] or [0]) for row in rated]
    observed = np.average(means, weights=w * [max(len(row) - g + 1, 0) for row in rated])
    totals = np.einsum("i,irc->c", w, indicators(x, scale))
    return {
        name: 1 - observed / value for name, value in chance(function, scale, g, None, totals / totals.sum()).items()
    }


def pairwise(x, w=None):
    w = np.ones(len(x)) if w is None else w
    cells = [(row, rater, x[row, rater]) for row, rater in zip(*np.nonzero(~np.isnan(x)), strict=True)]
    pairs = [(i == j, r != s, w[i], w[j], (a - b) ** 2) for (i, r, a), (j, s, b) in product(cells, repeat=2)]
    same, distinct, first, second, loss = np.array(pairs).T
    observed = np.average(loss, weights=same * distinct * first)
    return {
        "Conger": 1 - observed / np.average(loss, weights=distinct * first * second),
        "Fleiss": 1 - observed / np.average(loss, weights=first * second),
    }


def krippendorff(x, level, w=None):
    """Without the factor for drawing without replacement, which the influence values treat as fixed."""
    w = np.ones(len(x)) if w is None else w
    rows = [(weight, row[~np.isnan(row)]) for weight, row in zip(w, x, strict=True) if np.isfinite(row).sum() > 1]
    totals = Counter()
    for weight, row in rows:
        for value in row:
            totals[value] += weight
    rank = {a: sum(totals[b] for b in totals if b < a) + totals[a] / 2 for a in totals}
    distance = pair_loss(level, sorted(totals)) if level != "ordinal" else lambda a, b: (rank[a] - rank[b]) ** 2
    observed = sum(weight * distance(a, b) / (len(row) - 1) for weight, row in rows for a, b in product(row, repeat=2))
    by_chance = sum(totals[a] * totals[b] * distance(a, b) for a, b in product(totals, repeat=2)) / totals.total()
    return {"alpha": 1 - observed / by_chance}


def cronbach(x, w):
    def covariance(a, b):
        both = ~np.isnan(a + b)
        return np.cov(a[both], b[both], aweights=w[both], ddof=0)[0, 1]

    matrix = np.array([[covariance(a, b) for a in x.T] for b in x.T])
    return {"alpha": len(matrix) / (len(matrix) - 1) * (1 - matrix.trace() / matrix.sum())}


def numerical_influence(estimates, rows, step=1e-5):
    """Each subject's influence on `estimates(row weights)`, by central differences."""
    nudges = step * np.eye(rows)
    changes = [(estimates(1 + nudge), estimates(1 - nudge)) for nudge in nudges]
    return {
        name: np.array([rows * (up[name] - down[name]) / (2 * step) for up, down in changes]) for name in changes[0][0]
    }


def random_ratings(seed, rows, raters, scale, missing=0.0):
    """The first rows have no gaps, so that every set of raters meets and every score is used."""
    generator = np.random.default_rng(seed)
    truth = generator.choice(scale, (rows, 1))
    x = np.where(generator.random((rows, raters)) < 0.5, truth, generator.choice(scale, (rows, raters))).astype(float)
    gaps = generator.random(x.shape) < missing
    gaps[: len(scale)] = False
    gaps[gaps.all(axis=1), 0] = False
    x[: len(scale), 0] = scale
    return np.where(gaps, np.nan, x)
