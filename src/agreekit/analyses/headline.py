"""The overall coefficient that the diagnostics break down."""

import math
from dataclasses import dataclass, replace

import numpy as np

from agreekit.arrays import Array, Floats, Ints
from agreekit.data.ratings import Subjects
from agreekit.data.store import Store
from agreekit.estimators.base import Estimator
from agreekit.inference.evidence import Evidence
from agreekit.inference.result import Result
from agreekit.inference.sample import Sample
from agreekit.kernels.base import Kernel
from agreekit.measures.coefficients import KappaModel
from agreekit.measures.setting import Setting

# In a ranking, each row also gets this many ratings at the overall kappa, so that a short run of bad luck cannot lead.
_PRIOR_RATINGS = 20


@dataclass(frozen=True)
class Headline:
    setting: Setting
    fit: Result
    level: float

    @property
    def name(self) -> str:
        return self.fit.headline

    @property
    def value(self) -> float:
        return float(self.fit)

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


def worst_first(kappas: Floats, evidence: Array, overall: float) -> Ints:
    return np.argsort(
        (evidence * kappas + _PRIOR_RATINGS * np.nan_to_num(overall)) / (evidence + _PRIOR_RATINGS), kind="stable"
    )
