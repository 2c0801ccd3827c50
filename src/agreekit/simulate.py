"""Seeded simulated ratings: arrays of subjects x raters with categories 1..C and NaN for gaps."""

from collections.abc import Sequence

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, distinct_values
from agreekit.messages.errors import AgreementError

Seed = int | np.random.Generator
PerRater = float | Sequence[float] | Floats


def guess_or_know(
    subjects: int,
    raters: int,
    categories: int | Sequence[float] = 3,
    *,
    skill: PerRater = 0.75,
    difficulty: float = 0.0,
    seed: Seed = 0,
) -> Floats:
    """Each rater knows a subject's true category with chance `skill`, and otherwise guesses by the prevalences.

    `categories` is their number, or their prevalences. With one skill and no `difficulty`, kappa is skill squared.
    `difficulty`, from 0 to 1, makes a rater's chance vary between subjects, by up to that share of the room there is.

    Returns:
        An array of subjects x raters, with categories from 1.

    Example:
        >>> import agreekit as ak
        >>> round(float(ak.kappa(ak.simulate.guess_or_know(5000, 4, skill=0.9))), 1)
        0.8
    """
    generator, shares = _start(subjects, raters, seed), _prevalences(categories)
    knowing = _chances(skill, raters, "skill")
    spread = _chances(difficulty, 1, "difficulty") * np.minimum(knowing, 1 - knowing)
    knows = generator.random((subjects, raters)) < knowing + spread * generator.uniform(-1, 1, (subjects, 1))
    truth = generator.choice(len(shares), (subjects, 1), p=shares)
    return 1.0 + np.where(knows, truth, generator.choice(len(shares), knows.shape, p=shares))


def latent_normal(
    subjects: int,
    raters: int,
    categories: int | Sequence[float] | None = None,
    *,
    correlation: float = 0.7,
    bias: PerRater = 0.0,
    seed: Seed = 0,
) -> Floats:
    """Standard normal scores with one `correlation` between raters, each shifted by its `bias`.

    With `categories` (their number, or their prevalences) the scores are cut into them; without, they are measurements.

    Returns:
        An array of subjects x raters.

    Example:
        >>> import agreekit as ak
        >>> round(float(ak.icc(ak.simulate.latent_normal(5000, 3, correlation=0.7))), 1)
        0.7
    """
    generator, shared = _start(subjects, raters, seed), _chances(correlation, 1, "correlation")
    scores: Floats = np.sqrt(shared) * generator.standard_normal((subjects, 1))
    scores = scores + np.sqrt(1 - shared) * generator.standard_normal((subjects, raters)) + bias
    if categories is None:
        return scores
    from scipy.special import ndtri

    cuts = ndtri(np.cumsum(_prevalences(categories))[:-1].clip(0, 1))
    return np.asarray(np.searchsorted(cuts, scores) + 1, dtype=float)


def missing_completely_at_random(ratings: Floats, share: PerRater = 0.2, *, seed: Seed = 0) -> Floats:
    """A copy in which each rating is missing with chance `share`.

    Returns:
        The ratings, with NaN for each gap.

    Example:
        >>> import agreekit as ak
        >>> import numpy as np
        >>> ratings = ak.simulate.missing_completely_at_random(ak.simulate.guess_or_know(1000, 3), 0.2)
        >>> round(float(np.isnan(ratings).mean()), 1)
        0.2
    """
    return _with_gaps(ratings, _chances(share, ratings.shape[1], "share"), seed)


def missing_at_random(ratings: Floats, low: float = 0.1, high: float = 0.6, *, seed: Seed = 0) -> Floats:
    """A copy in which the first rater rates everything and decides how often the others do.

    Their ratings are missing with chance `low` where the first rater gave the lowest rating, rising evenly with that
    rating's rank to `high`.

    Returns:
        The ratings, with NaN for each gap.

    Example:
        >>> import agreekit as ak
        >>> import numpy as np
        >>> ratings = ak.simulate.missing_at_random(ak.simulate.guess_or_know(100, 3))
        >>> np.isnan(ratings).any(axis=0).tolist()
        [False, True, True]
    """
    levels, rank = distinct_values(ratings[:, 0])
    ends = _chances([low, high], 2, "low and high")
    by_subject = np.linspace(ends[0], ends[1], len(levels))[rank]
    return _with_gaps(ratings, np.outer(by_subject, np.sign(np.arange(ratings.shape[1]))).astype(float), seed)


def _with_gaps(ratings: Floats, chances: Floats, seed: Seed) -> Floats:
    # A stream of its own, so that using one seed for the ratings and for their gaps does not tie the two together.
    generator = np.random.default_rng(seed).spawn(1)[0]
    return np.where(generator.random(ratings.shape) < chances, np.nan, ratings)


def _start(subjects: int, raters: int, seed: Seed) -> np.random.Generator:
    if min(subjects, raters) < 1:
        raise AgreementError("A simulation needs at least one subject and one rater.")
    limits.require(subjects * raters, limits.CELLS, "cells in memory", "Simulate fewer subjects.")
    return np.random.default_rng(seed)


def _chances(given: PerRater, size: int, name: str) -> Floats:
    chances = np.asarray(given, dtype=float)
    if chances.shape not in ((), (size,)) or not ((chances >= 0) & (chances <= 1)).all():
        raise AgreementError(
            f"{name} must lie between 0 and 1{', once or for each rater' if size > 1 else ''}; got {given}."
        )
    return chances


def _prevalences(categories: int | Sequence[float]) -> Floats:
    shares = (
        np.ones(max(int(categories), 0))
        if isinstance(categories, int | np.integer)
        else np.asarray(categories, dtype=float)
    )
    if len(shares) < 2 or not (np.isfinite(shares) & (shares >= 0)).all() or not shares.any():
        raise AgreementError(f"Give two or more categories, or their prevalences; got {categories}.")
    prevalences: Floats = shares / shares.sum()
    return prevalences
