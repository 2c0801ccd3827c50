"""What `auto` does beyond the design: allow for gaps that follow the ratings, and keep groups comparable."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agreekit._util.progress import one_by_one
from agreekit.data.store import Store
from agreekit.data.sums import workloads
from agreekit.estimators import ESTIMATORS, auto
from agreekit.estimators.advice import Task
from agreekit.estimators.base import Estimator, Observed
from agreekit.estimators.ipw import IPW
from agreekit.estimators.overlap import overlap_of
from agreekit.estimators.pooled import FleissCuzick
from agreekit.estimators.two_phase import TwoPhase
from agreekit.inference.delta import Statistic
from agreekit.inference.sample import Sample
from agreekit.measures.coefficients import KappaModel
from agreekit.measures.prepare import gaps_of
from agreekit.measures.result import Result
from agreekit.measures.second_reading import full_raters, if_not_normal, weighted
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note

_ENOUGH_FOR_A_MODEL = 10
_UNEVEN_WORK = 2
_VISIBLE = 0.01
# The chance that gaps at random call for a likelihood estimator in some group, and so in all.
_FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Choice:
    estimator: Estimator
    notices: list[Notice]
    # Its fit, if choosing took one.
    fitted: list[tuple[Store, Observed]] = field(default_factory=list)
    # Of the test that called for a likelihood estimator, if one did.
    p_value: float = math.nan


def default_estimator(setting: Setting, sample: Sample, task: Task, may_model: bool) -> Choice:
    gaps = gaps_of(sample, setting.kernel.loss, None, task)
    chosen, reasons = auto.choose(sample.stores, task.g)
    if gaps.rater and may_model and (found := weighted(setting, sample, gaps)):
        return Choice(TwoPhase(), [found[1]], [(sample.store, found[0])], gaps.p_value)
    reads_first = gaps.rater and task.measurements and len(task.stores) == 1 and full_raters(setting)
    if gaps.rater and may_model and (isinstance(chosen, IPW) or reads_first or _all_meet(task)):
        for name in task.likelihoods():
            # Only a fit shows whether the model converges, and the default must not fail where ipw would not.
            try:
                observed = KappaModel(ESTIMATORS[name](), setting.kernel, setting.measurements).observe(sample.store)
            except AgreementError:
                continue
            sentence = (
                f"{gaps.selection} That would bias the usual estimate, so the gaps were allowed for by maximum "
                f"likelihood ({name}). This assumes that they depend only on ratings that were given."
            )
            notices = [note("gaps-modelled", sentence)]
            if ESTIMATORS[name].only_weight:
                notices += if_not_normal(
                    setting, gaps, sample.store.names, Remedy("To accept that model, use", estimator=name)
                )
            return Choice(ESTIMATORS[name](), notices, [(sample.store, observed)], gaps.p_value)
    if gaps.refusal is not None:
        raise gaps.refusal
    return Choice(chosen, [*gaps.notices, *map(task.workable, reasons), *_both_weightings(setting, sample, chosen)])


def _all_meet(task: Task) -> bool:
    with suppress(AgreementError):
        return bool(overlap_of(task.stores[0], task.g).shared.min() >= _ENOUGH_FOR_A_MODEL)
    return False


def _both_weightings(setting: Setting, sample: Sample, chosen: Estimator) -> list[Notice]:
    """ipw and fleiss_cuzick estimate different things where raters differ in both skill and workload."""
    store = sample.stores[0]
    if setting.ratings.features is not None or store.raters is None or len(store.raters) < 3 or store.complete:
        return []
    work = workloads(store)
    if work.max() < _UNEVEN_WORK * work.min():
        return []

    def fleiss(estimator: Estimator) -> Statistic:
        return KappaModel(estimator, setting.kernel, setting.measurements)(sample.stores)["Fleiss"].statistic

    try:
        by_rater, by_rating = fleiss(IPW()), fleiss(FleissCuzick())
    except AgreementError:
        return []
    difference = abs(by_rater.value - by_rating.value)
    if not difference > _VISIBLE or not all(
        difference > 2 * math.sqrt(sample.covariance(statistic.influence(store.rows)[None])[0, 0])
        for statistic in (by_rater, by_rating)
    ):
        return []
    sentence = (
        f"The raters rated from {work.min():,.0f} to {work.max():,.0f} subjects each, and it matters how they are "
        f"weighted. Fleiss' kappa is {by_rater.value:.4f} if every rater counts alike (ipw), and "
        f"{by_rating.value:.4f} if every rating counts alike (fleiss_cuzick). This result uses {chosen.name}."
    )
    other = FleissCuzick.name if isinstance(chosen, IPW) else IPW.name
    return [note("uneven-workloads", sentence, Remedy("For the other, use", estimator=other))]


def with_one_estimator(
    fits: Mapping[str, Result], refit: Callable[[str, str], Result], whole: object = None
) -> dict[str, Result]:
    """Default fits of one variable's groups, redone where needed so that all have the same estimator.

    `refit(group, estimator)` fits one group with the named estimator. A likelihood that one group needs comes first,
    since the others lose little by it; fleiss_cuzick takes any design. Weighting that the `whole` study needs is used
    in every group, since a small one may not show the need.
    """
    used = {fit.estimator for fit in fits.values()}
    names = [TwoPhase.name] if isinstance(whole, Result) and whole.estimator == TwoPhase.name else []
    if len({*used, *names}) < 2:
        return dict(fits)
    if not any(fit._gaps_p_value * len(fits) < _FALSE_ALARMS for fit in fits.values()):
        # Among so many groups chance explains it, so those groups get a warning and the others stay as they are.
        used = {fit.estimator for fit in fits.values() if math.isnan(fit._gaps_p_value)}
        names += [IPW.name] if used == {IPW.name} else []
    names += [TwoPhase.name] if TwoPhase.name in used else []
    used = {"nt_fiml" if name == TwoPhase.name else name for name in used}
    for narrow, general in (("cat_fiml", "latent_class"), ("nt_fiml", "nt_fiml_cs")):
        names += [narrow] if used == {narrow, IPW.name} else []
        names += [general] if used & {narrow, general} else []
    for name in (*names, FleissCuzick.name):
        with suppress(AgreementError):
            others = [group for group, fit in fits.items() if fit.estimator != name]
            with one_by_one(f"Fitting each group with {name}", others) as groups:
                redone = {group: refit(group, name) for group in groups}
            if name == FleissCuzick.name or not any(_is_sparse(fit) for fit in redone.values()):
                return {group: _noting(redone[group], fit) if group in redone else fit for group, fit in fits.items()}
    return dict(fits)


def _is_sparse(fit: Result) -> bool:
    return any(notice.code == "sparse-table" for notice in fit._first_notices)


def _noting(redone: Result, alone: Result) -> Result:
    if redone.estimator == alone.estimator:
        return alone
    sentence = (
        f"So that the groups estimate the same thing, all use {redone.estimator}. Alone, this one would use "
        f"{alone.estimator}, which gives {alone.headline} {float(alone):.4f}."
    )
    return replace(redone, _first_notices=(*redone._first_notices, note("one-estimator", sentence)))
