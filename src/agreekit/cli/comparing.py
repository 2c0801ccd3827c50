"""The compare command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

import agreekit as ak
from agreekit._util.text import listing, quote
from agreekit.analyses.groups import gathered
from agreekit.cli.input import Input
from agreekit.cli.options import Choices, Files, Uncertainty, columns, one_table
from agreekit.cli.printing import Output
from agreekit.data.study import Study
from agreekit.inference.pairing import pair
from agreekit.measures.choice import analysis_of, chosen, coefficient_names, refuse_unfollowed
from agreekit.measures.kappa import Kappa
from agreekit.measures.objects import Objects, marked_variable
from agreekit.messages.errors import refuse_unused
from agreekit.messages.notices import Remedy
from agreekit.messages.syntax import split
from agreekit.reading.api import Expected, as_ratings, study_from
from agreekit.reading.masks import holds_masks
from agreekit.reading.source import Source
from agreekit.reading.study_file import is_study_file

_WHAT = Parameter(group=Group("What to compare", sort_key=0))


def compare(
    *files: Files,
    by: Annotated[list[str] | None, _WHAT] = None,
    sets: Annotated[list[str] | None, _WHAT, Parameter(name="--set")] = None,
    value: Annotated[float | None, _WHAT] = None,
    paired: Annotated[bool | None, _WHAT, Parameter(negative="--independent")] = None,
    how: Choices = Choices(),
    source: Input = Input(),
    uncertainty: Uncertainty = Uncertainty(),
    table: Annotated[str | None, one_table("differences", "fits")] = None,
    output: Output = Output(),
) -> None:
    """Test a coefficient across files, groups or sets of raters, or against a value.

    Parameters
    ----------
    sets
        A set of raters, as for --raters. Give it once for each set.
    value
        Test one coefficient against this value.
    paired
        Whether the subjects are the same, where ids do not show it.
    """
    output.check(files, how)
    if value is not None:
        refuse_unused("two or more fits", paired=paired is not None)
    choices = chosen(how.keywords())
    values, family = choices.pop("values", None), coefficient_names().get(choices.get("coefficient", ""), Kappa)
    studies, whole = _data_sets(files, source, by, sets, value is not None, family.expected)
    one_of = marked_variable if "iou" in choices or family is Objects else Study.single

    def ratings_of(study: Study) -> ak.Ratings:
        return as_ratings(one_of(study))

    # Groups get the analysis of the whole, as they do in the table.
    found = {
        name: analysis_of(ratings_of(study), None, values, **choices) for name, study in (whole or studies).items()
    }
    analysis, fits = next(iter(found.values())), {}
    if len({one.scale for one in found.values()}) > 1:
        kinds = listing(f"{one.scale} for {quote(name)}" for name, one in found.items())
        raise ak.AgreementError(
            f"The scales seem to differ ({kinds}).", Remedy("Say which it is with", scale=...), code="unlike-scales"
        )
    refuse_unfollowed(choices, [analysis])
    for name, study in studies.items():
        try:
            fits[name] = analysis.fit(ratings_of(study), None, values)
        except ak.AgreementError as error:
            error.notice = error.notice.about(name)
            raise
    fits = analysis.with_one_estimator(fits, lambda name: ratings_of(studies[name]).on_scale(None, values))
    if paired is None:
        paired = len(fits) > 1 and (sets is not None or _share_subjects(list(fits.values()), by is not None))
    if not (by or sets) and len({Path(name).name for name in fits}) == len(fits):
        fits = {Path(name).name: fit for name, fit in fits.items()}
    result = ak.compare(fits, paired=paired, coefficient=analysis.coefficient, value=value, **uncertainty.keywords())
    of_fits = gathered({name: fit.notices for name, fit in fits.items()})
    output.emit(replace(result, notices=(*analysis.notices, *of_fits, *result.notices)).to_report(), table)


def _data_sets(
    files: tuple[str, ...],
    source: Input,
    by: list[str] | None,
    sets: list[str] | None,
    is_one: bool,
    expected: Expected,
) -> tuple[dict[str, Study], dict[str, Study]]:
    """Those to compare, and the whole if they are its groups."""
    if sum([by is not None, sets is not None, is_one]) > 1 or (sets and source.raters):
        raise ak.AgreementError("Give only one of `by`, `set` and `value`; `set` also takes the place of `raters`.")
    if by is not None:
        study = source.study(files, by, expected)
        groups = study.groups(columns(by))
        if len(groups) < 2:
            raise ak.AgreementError(
                f"There are fewer than two groups to compare in {listing(map(quote, columns(by)))}."
            )
        return {
            f"{' / '.join(columns(by))} {name}": group for name, group in groups.items()
        }, {} if study.conditions else {"": study}
    if sets is not None:
        # Standard input can be read only once.
        data, layout = source.opened(files)
        opened = data if holds_masks(data) else Source.of_files(data)
        return {names: study_from(opened, layout.adding(raters=split(names)), expected) for names in sets}, {}
    if is_one:
        return {", ".join(files): source.whole(files, expected)}, {}
    saved = files[:1] if files and is_study_file(files[0]) and not all(map(is_study_file, files)) else ()
    files = files[len(saved) :]
    if len(set(files)) < 2:
        raise ak.AgreementError(
            "Say what to compare: two or more files, a column with `by`, `set` twice or more, or `value`."
        )
    return {file: source.whole((*saved, file), expected) for file in files}, {}


def _share_subjects(fits: list[ak.Result], are_groups: bool) -> bool:
    samples = [fit._evidence.sample for fit in fits]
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
