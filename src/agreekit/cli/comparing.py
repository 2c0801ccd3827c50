"""The compare command."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from cyclopts import Group, Parameter

import agreekit as ak
from agreekit._util.text import listing, quote
from agreekit.analyses.diagnose.measurements import are_measurements
from agreekit.analyses.groups import gathered
from agreekit.cli.input import Input
from agreekit.cli.options import COEFFICIENT, Estimation, Files, Iou, Metric, Uncertainty, columns, one_table
from agreekit.cli.printing import Output
from agreekit.data.study import Study
from agreekit.inference.pairing import pair
from agreekit.measures.kappa.default_estimator import with_one_estimator
from agreekit.measures.objects import is_marked, marked_variable
from agreekit.measures.objects.model import F1
from agreekit.measures.objects.result import QUESTIONS
from agreekit.messages.notices import Remedy
from agreekit.messages.syntax import split
from agreekit.reading.api import Expected, as_ratings, study_from
from agreekit.reading.source import Source
from agreekit.reading.study_file import is_study_file

_WHAT = Parameter(group=Group("What to compare", sort_key=0))


def compare(
    *files: Files,
    by: Annotated[list[str] | None, _WHAT] = None,
    sets: Annotated[list[str] | None, _WHAT, Parameter(name="--set")] = None,
    value: Annotated[float | None, _WHAT] = None,
    paired: Annotated[bool | None, _WHAT, Parameter(negative="--independent")] = None,
    coefficient: Annotated[str | None, Parameter(group=COEFFICIENT)] = None,
    how: Estimation = Estimation(),
    metric: Metric = None,
    iou: Iou = None,
    source: Input = Input(),
    uncertainty: Uncertainty = Uncertainty(),
    table: Annotated[str | None, one_table("differences", "fits")] = None,
    output: Output = Output(),
) -> None:
    """Test a coefficient across files, groups or sets of raters, or against a value.

    Parameters
    ----------
    by
        Compare the groups in these columns. For dates, add the period: read_on:month.
    sets
        A set of raters, as for --raters. Give it once for each set.
    value
        Test one coefficient against this value.
    paired
        Whether the subjects are the same, where ids do not show it.
    coefficient
        Conger, Fleiss, Brennan-Prediger, Gwet, kappa, Krippendorff, Cronbach, ICC, a form such as ICC(C,1), or Kendall.
        By default the first kappa that applies to all, the ICC for measurements, and F1 for spans and boxes.
    """
    kind = (coefficient or "").lower()
    output.check(files, how)
    analysis, options, coefficient = _analysis(coefficient, metric, how)
    fits, for_objects = {}, iou is not None or kind in map(str.lower, (F1, *QUESTIONS))
    studies = _data_sets(files, source, by, sets, value is not None, Expected(items=kind == "cronbach"))
    groups = {name: marked_variable(study) if for_objects else study.single() for name, study in studies.items()}
    if for_objects or (analysis is ak.kappa and all(map(is_marked, groups.values()))):
        if how != Estimation() or analysis is not ak.kappa:
            raise ak.AgreementError(
                "For spans and boxes, the only option of the coefficient is `iou`.", code="bad-option"
            )
        analysis, options = ak.object_agreement, {"iou": iou}
    elif not kind and how == Estimation() and all(are_measurements(as_ratings(one)) for one in groups.values()):
        analysis, options = ak.icc, {}
    for name, ratings in groups.items():
        try:
            fits[name] = analysis(ratings, **options)
        except ak.AgreementError as error:
            error.notice = error.notice.about(name)
            raise
    if analysis is ak.kappa:
        fits = with_one_estimator(fits, lambda name, one: analysis(groups[name], **options | {"estimator": one}))
    if paired is None:
        paired = len(fits) > 1 and (sets is not None or _share_subjects(list(fits.values()), by is not None))
    result = ak.compare(fits, paired=paired, coefficient=coefficient, value=value, **uncertainty.keywords())
    of_fits = gathered({name: fit.notices for name, fit in fits.items()})
    output.emit(replace(result, notices=(*of_fits, *result.notices)).to_report(), table)


def _analysis(
    coefficient: str | None, metric: str | None, how: Estimation
) -> tuple[Callable[..., ak.Result], dict[str, Any], str | None]:
    """The function to fit with, its options, and the name that it gives the coefficient."""
    kind, options = (coefficient or "").lower(), how.keywords()
    if kind != "krippendorff" and metric is not None:
        raise ak.AgreementError(
            "`metric` applies only to Krippendorff's alpha.",
            Remedy("Leave it out, or add", coefficient="krippendorff"),
            code="bad-option",
        )
    if kind not in ("krippendorff", "cronbach", "kendall") and not kind.startswith("icc"):
        return ak.kappa, options, None if kind == "kappa" else coefficient
    values, estimator = None if kind == "kendall" else how.values, how.estimator if kind == "cronbach" else None
    if how != Estimation(values=values, estimator=estimator):
        raise ak.AgreementError(
            f"Some of these options apply only to kappa. With {kind}, give only those that its own command takes."
        )
    scores = {"values": options["values"]}
    if kind == "krippendorff":
        return ak.krippendorff_alpha, scores | {"level": metric}, "alpha"
    if kind == "cronbach":
        return ak.cronbach_alpha, scores | {"estimator": how.estimator or "pairwise"}, "alpha"
    if kind == "kendall":
        return ak.kendall_w, {}, None
    return ak.icc, scores, None if kind == "icc" else coefficient


def _data_sets(
    files: tuple[str, ...],
    source: Input,
    by: list[str] | None,
    sets: list[str] | None,
    is_one: bool,
    expected: Expected,
) -> dict[str, Study]:
    if sum([by is not None, sets is not None, is_one]) > 1 or (sets and source.raters):
        raise ak.AgreementError("Give only one of `by`, `set` and `value`; `set` also takes the place of `raters`.")
    if by is not None:
        groups = source.study(files, by, expected).groups(columns(by))
        if len(groups) < 2:
            raise ak.AgreementError(
                f"There are fewer than two groups to compare in {listing(map(quote, columns(by)))}."
            )
        return {f"{' / '.join(columns(by))} {name}": group for name, group in groups.items()}
    if sets is not None:
        # Standard input can be read only once.
        data, layout = source.opened(files)
        opened = Source.of_files(data)
        return {names: study_from(opened, layout.adding(raters=split(names)), expected) for names in sets}
    if is_one:
        return {", ".join(files): source.whole(files, expected)}
    saved = files[:1] if files and is_study_file(files[0]) and not all(map(is_study_file, files)) else ()
    files = files[len(saved) :]
    if len(set(files)) < 2:
        raise ak.AgreementError(
            "Say what to compare: two or more files, a column with `by`, `set` twice or more, or `value`."
        )
    return {file: source.whole((*saved, file), expected) for file in files}


def _share_subjects(fits: list[ak.Result], are_groups: bool) -> bool:
    samples = [fit.evidence.sample for fit in fits]
    identities = [sample.ratings.identity for sample in samples]
    if all(identity.ids is not None or identity.clusters is not None for identity in identities):
        return pair(samples).shared > 0
    if not are_groups and len({sample.subjects for sample in samples}) == 1:
        raise ak.AgreementError(
            "These files have equally many subjects and no ids to tell whether they are the same ones.",
            Remedy("If they are, in the same order, add", paired=True),
            Remedy("If they are not, add", paired=False),
            code="cannot-pair",
        )
    return False
