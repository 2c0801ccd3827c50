"""The overall coefficient that the diagnostics break down."""

import math
from dataclasses import dataclass, replace

import numpy as np

from agreekit._util.arrays import Array, Floats, Ints, ratio, renumber
from agreekit.data.ratings import Subjects
from agreekit.data.store import Store
from agreekit.estimators.base import Estimator
from agreekit.inference.effective_size import in_clusters, pseudo_weight
from agreekit.inference.evidence import Evidence
from agreekit.inference.intervals import Point
from agreekit.inference.sample import Sample
from agreekit.kernels.base import Kernel
from agreekit.measures.coefficients import KappaModel
from agreekit.measures.result import Result
from agreekit.measures.setting import Setting

# In a ranking, each row also gets this many ratings at the overall kappa, so that a short run of bad luck cannot lead.
_PRIOR_RATINGS = 20


@dataclass(frozen=True)
class Headline:
    setting: Setting
    fit: Result
    level: float

    def of_part(
        self, store: Store, clusters: Array | None, kernel: Kernel, estimator: Estimator
    ) -> tuple[float, float, float, float]:
        """Agreement, kappa and its limits for some of the ratings, or for a coarser view of them."""
        one_cluster = clusters is not None and bool((clusters == clusters[0]).all())
        identity = Subjects(clusters=None if one_cluster else clusters)
        sample = Sample.of(replace(self.setting.ratings, stores=(store,), identity=identity))
        model, method = KappaModel(estimator, kernel, self.setting.measurements), self.setting.default_interval
        measured = model.measure(sample.stores)
        name, coefficient = next(iter(measured.coefficients.items()))
        interval = Evidence.of(sample, {name: coefficient}, model, method).intervals(method, self.level)[name]
        agreement = math.nan if self.setting.measurements else 1 - measured.disagreement
        return agreement, coefficient.statistic.value, *((math.nan, math.nan) if one_cluster else interval)


def points_by_group(
    kappas: Floats, expected: Floats, squares: Floats, group: Ints, errors: Floats, copies: Floats, cluster: Ints | None
) -> list[Point]:
    """What `Evidence.of` does for one fit, for many small ones at once.

    The first three arrays go by group: its kappa, and the mean and mean square of the loss by chance. The others have
    an entry for so many `copies` of a subject in a group, each of which adds `errors` to the error of that kappa.
    """

    def total(values: Floats | float) -> Floats:
        return np.bincount(group, copies * values, len(kappas)).astype(float)

    subjects, plain, typical = total(1.0), total(errors**2), np.ones(len(kappas))
    if cluster is not None:
        size = int(cluster.max()) + 1
        keys, unit = renumber(group.astype(np.int64) * size + cluster, len(kappas) * size)
        sizes, errors = (np.bincount(unit, copies * values).astype(float) for values in (1.0, errors))
        group, copies = keys // size, np.ones(len(keys))
        typical = ratio(total(sizes**2), subjects)
    units, seconds = total(1.0), total(errors**2)
    variances = np.where(units < 2, np.nan, seconds * (1.0 if cluster is None else ratio(units, units - 1)))
    kurtoses, points = ratio(units * total(errors**4), seconds**2, 3.0), []
    figures = np.stack([kappas, variances, units, kurtoses, subjects, expected, squares, plain, typical], axis=1)
    for kappa, variance, number, kurtosis, compared, mean, square, *clustering in figures.tolist():
        weight = pseudo_weight(compared, mean, square)
        if cluster is not None and number:
            weight = in_clusters(weight, variance, clustering[0], clustering[1], compared / number).alone
        points.append(Point(kappa, math.sqrt(variance), number, cluster is not None, -1.0, weight, kurtosis=kurtosis))
    return points


def worst_first(kappas: Floats, evidence: Array, overall: float) -> Ints:
    return np.argsort(
        (evidence * kappas + _PRIOR_RATINGS * np.nan_to_num(overall)) / (evidence + _PRIOR_RATINGS), kind="stable"
    )
