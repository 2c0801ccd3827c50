"""What the default does where the number of raters on a subject follows one rater's measurement."""

import math
from collections.abc import Sequence

import numpy as np

from agreekit._util.arrays import skewness_and_kurtosis
from agreekit._util.text import quote
from agreekit.data.sums import workloads
from agreekit.estimators.base import Observed
from agreekit.estimators.missingness import Gaps
from agreekit.estimators.selection import CERTAIN
from agreekit.estimators.two_phase import TwoPhase
from agreekit.inference.sample import Sample
from agreekit.measures.coefficients import KappaModel
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError, NotIdentifiedError
from agreekit.messages.notices import Notice, Remedy, note, warning

_SKEWED = 0.4
# A first reader rated this share of the subjects, and no later one rated as many as the second share.
_NEARLY_ALL, _ALL = 0.9, 0.99


def full_raters(setting: Setting) -> list[str]:
    """Those who rated everything that the busiest did, if that is nearly every subject."""
    store = setting.ratings.store
    work = np.asarray(workloads(store))
    is_full = (work >= _ALL * work.max()) & (work.max() >= _NEARLY_ALL * store.subjects)
    return [name for name, own in zip(store.names, is_full, strict=True) if own]


def weighted(setting: Setting, sample: Sample, gaps: Gaps) -> tuple[Observed, Notice] | None:
    """The two_phase fit, if one rater read first and the others' work follows that rater's scores."""
    if not setting.measurements or setting.ratings.features is not None or full_raters(setting) != [gaps.rater]:
        return None
    try:
        observed = KappaModel(TwoPhase(), setting.kernel, setting.measurements).observe(sample.store)
    except AgreementError:
        return None
    sentence = (
        f"{gaps.selection} That would bias the usual estimate, so each subject that was rated again stands for those "
        f"with a similar first score (two_phase). This assumes that nothing else decided who was rated again."
    )
    return observed, note("gaps-weighted", sentence)


def if_not_normal(setting: Setting, gaps: Gaps, raters: Sequence[str], override: Remedy) -> list[Notice]:
    """For a normal model, which fills such gaps along a straight line. That is far off for skewed scores."""
    # The busiest rater's scores are the least distorted by the selection.
    store = setting.ratings.store
    store = store.with_raters(np.arange(len(store.names)) == np.argmax(workloads(store)))
    row, _, code = store.entries()
    scores, weights = setting.ratings.scale.scores("A normal model")[code], store.frequency[row]
    skewness, kurtosis = skewness_and_kurtosis(scores / (np.abs(scores).max() or 1.0), weights)
    noise = 3 * math.sqrt(6 / weights.sum())
    if abs(skewness) < max(_SKEWED, noise) and abs(kurtosis) < 2 * max(_SKEWED, noise):
        return []
    finding = (
        f"Only a normal model can fill these gaps, and the scores of {quote(store.names[0])} are not normal (skewness "
        f"{skewness:.1f}, excess kurtosis {kurtosis:.1f}), so its result may be far off. Use a scale on which they are "
        "nearer to normal, such as logarithms for skewed scores."
    )
    full = full_raters(setting)
    if not (full and gaps.p_value < CERTAIN):
        return [warning("not-normal", finding)]
    fewer = [Remedy("To compare those who rated everything, use", raters=full)] * (
        len(full) > 1 and set(full) <= set(raters)
    )
    sentence = f"{gaps.selection} {finding}" + " Or have all raters rate a random sample of the rest." * (not fewer)
    raise NotIdentifiedError(sentence, *fewer, override, code="not-normal")
