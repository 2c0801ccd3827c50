"""What the pages need to know about the files under the present choices."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from agreekit._util.text import listing, quote, show
from agreekit.analyses.inspection import Inspection, inspection_of
from agreekit.app.choices import Choices, options_of
from agreekit.app.design import OF_THE_DESIGN, STATED, Design
from agreekit.app.fitting import (
    CHANGED,
    drop_for_gone_variables,
    drop_gone_columns,
    fit_design,
    leave_out,
    nobody_used,
    with_gaps_off_the_scale,
)
from agreekit.app.job import Job
from agreekit.app.preview import Preview, previews, sheet_names
from agreekit.app.studies import Studies
from agreekit.app.tab import Tab
from agreekit.app.words import like_estimators
from agreekit.data.labels import loose_key
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note, warning
from agreekit.reading.api import as_ratings, masks_in
from agreekit.reading.design.reading import Reading
from agreekit.reading.layout import OPTIONS
from agreekit.reading.shapes.groups import PERIODS, holds_dates
from agreekit.reading.shapes.keys import names_of
from agreekit.reading.shapes.placing import placed_columns
from agreekit.reading.source import Sheet, Source
from agreekit.results.report import own_labels


@dataclass
class Overview:
    """Each part is filled in as far as the reading gets. `problem` says what stopped it."""

    files: tuple[Path, ...]
    # The input options that apply. Those for a column or a variable that is gone lie unused.
    reading: Mapping[str, Any]
    sheets: list[str] = field(default_factory=list)
    previews: list[Preview] = field(default_factory=list)
    sheet: Sheet | None = None
    inspection: Inspection | None = None
    design: Design | None = None
    study: Study | None = None
    variables: dict[str, Ratings | Notice] = field(default_factory=dict)
    # These two include what the user has unticked.
    every_variable: tuple[str, ...] = ()
    every_rater: tuple[str, ...] = ()
    # Each variable's labels, where they could be put in order.
    labels: dict[str, list[Any]] = field(default_factory=dict)
    # What `by` can take, in words.
    groupings: dict[str, str] = field(default_factory=dict)
    # Each variable's labels that are in its order, but that nobody used.
    unused_labels: dict[str, list[Any]] = field(default_factory=dict)
    # Where the choices and the files no longer fit each other.
    changes: list[Notice] = field(default_factory=list)
    problem: Notice | None = None

    @property
    def first(self) -> Reading | None:
        return next(iter(self.inspection.readings), None) if self.inspection else None

    @cached_property
    def stated(self) -> Mapping[str, Any]:
        """`reading` with every role spelled out. Some commands look for other things in a table than `table` does."""
        if self.first is None or self.design is None or self.first.sheet.layout.remembered or self.design.problem:
            return self.reading
        picked = {name: self.reading[name] for name in self.reading.keys() & {"raters"} if self.design.rater_source}
        return {**adopting(Choices(self.reading), replace(self.first, factors=())).reading, **picked}

    @cached_property
    def own_words(self) -> frozenset[str]:
        """A rater, a variable or a label may be called as an estimator is."""
        raters = (name for one in self.variables.values() if isinstance(one, Ratings) for name in one.raters or ())
        labels = (show(label) for own in self.labels.values() for label in own)
        return like_estimators([*self.every_variable, *raters, *labels])

    def job(self, analysis: str, reading: Mapping[str, Any], options: Mapping[str, Any], **more: Any) -> Job:
        return Job(analysis, self.files, reading, options, own_words=self.own_words, **more)


def overview_of(tab: Tab) -> Overview:
    if not tab.uploads.data:
        raise AgreementError("Add your ratings first, on `files()`.", code="no-files")
    files, choices = tab.files, tab.choices
    about = "overview", files, choices.reading, choices.design, choices.unticked
    found = tab.work.result(about, partial(overview, files, choices, tab.studies))
    tab.choices = choices.respelled(found.every_variable, found.every_rater)
    return found if tab.choices == choices else overview_of(tab)


def overview(files: tuple[Path, ...], choices: Choices, studies: Studies) -> Overview:
    found = Overview(files, choices.reading)
    try:
        _read(found, choices, studies)
    except AgreementError as error:
        found.problem = error.notice
        if error.notice.code == "pattern-misfit" and choices.design:
            sentence = (
                "The headers cannot be cut into these parts. Spell each name alike in all of them, or untick some."
            )
            found.problem = replace(error.notice, sentence=sentence)
    with suppress(AgreementError):
        source, layout = studies.opened(files, choices.reading)
        if isinstance(source, Source):
            found.previews = previews(source, found.sheet.layout if found.sheet else layout, found.sheet)
    return found


def settled(tab: Tab) -> Overview:
    """For a page of results."""
    if not (found := overview_of(tab)).variables:
        raise AgreementError("It is not yet settled how to read the files. Settle that on `inspect()`.")
    return found


def design_of(reading: Reading, given: Mapping[str, Any]) -> Design:
    unsettled = [factor.name for factor in reading.factors if not factor.settled]
    return Design.of(reading.sheet.table, reading.sheet.layout, {**given, **reading.options}, unsettled)


def adopting(choices: Choices, reading: Reading) -> Choices:
    """With this reading's design, and with what it needs beside that, such as a column that is filled down."""
    layout, design = reading.sheet.layout, design_of(reading, choices.reading)
    names = [name for name in layout.given() if name not in STATED and not OPTIONS[name].per_variable]
    further = {name: value for name, value in reading.options.items() if OPTIONS[name].per_variable}
    kept = {name: value for name, value in choices.reading.items() if name != "raters"}
    return replace(choices, reading=kept | options_of(layout, *names)).adding(further).with_design(design, design)


def _read(found: Overview, choices: Choices, studies: Studies) -> None:
    source, layout = studies.opened(found.files, found.reading)
    if isinstance(source, Source):
        found.sheets = sheet_names(source.files or ())
        # The sheet has to be on screen even when a role is wrong, since that is where the role is put right.
        with suppress(AgreementError):
            found.sheet = source.sheet(layout)
            if not found.sheet.export:
                found.design = Design.of(found.sheet.table, found.sheet.layout, found.reading)
            if not choices.design:
                drop_gone_columns(found, found.sheet.table.names)
    stated = choices.design and fit_design(found, choices, choices.design)
    if stated and stated.problem:
        found.problem = note("unfinished-design", stated.problem)
        return
    # Which variables there are cannot be asked with options that name some of them.
    loose = {name: value for name, value in found.reading.items() if not _by_name(name, value)}
    if isinstance(found.reading.get("missing"), Mapping):
        with suppress(AgreementError):
            drop_for_gone_variables(found, ["missing"], studies.read(found.files, loose).variables)
        loose |= {name: value for name, value in found.reading.items() if name == "missing"}
    found.inspection = inspection_of(*studies.opened(found.files, loose))
    if found.first is not None:
        found.sheet = found.first.sheet
        found.design = stated or (None if found.sheet.export else design_of(found.first, found.reading))
    elif found.design and not stated and not found.reading.keys() & {*OF_THE_DESIGN}:
        found.design = replace(found.design, rated=())
    if found.inspection.settled:
        _read_variables(found, choices, studies, loose)


def _by_name(name: str, value: Any) -> bool:
    return name == "only" or (OPTIONS[name].per_variable and isinstance(value, Mapping))


def _read_variables(found: Overview, choices: Choices, studies: Studies, loose: Mapping[str, Any]) -> None:
    every = studies.read(found.files, loose)
    found.every_variable, found.every_rater = every.variables, tuple(sorted(_every_rater(found, studies)))
    drop_for_gone_variables(
        found, [name for name, one in found.reading.items() if _by_name(name, one)], every.variables
    )
    for option, names in (("raters", found.every_rater), ("only", found.every_variable)):
        leave_out(found, option, names, choices.unticked.get(option, []))
    found.reading = with_gaps_off_the_scale(replace(choices, reading=found.reading), found.every_variable)
    if choices.design and found.design and found.sheet and found.design.pattern:
        used = {one.column.name for one in placed_columns(found.sheet.table, found.sheet.layout)}
        if idle := [quote(name) for name in found.design.rated if name not in used]:
            sentence = (
                f"{listing(idle, most=12)} is ticked, but is not used. It may hold comments, or a name in its header "
                "may be in no other."
            )
            found.changes.append(warning(CHANGED, sentence))
    study = found.study = studies.read(found.files, found.reading)
    for name in study:
        found.variables[name] = ratings = _ratings(study, name)
        declared = replace(choices, reading=found.reading).option("categories", name) or []
        if isinstance(read := _ratings(every, name) if isinstance(ratings, Notice) else ratings, Ratings):
            is_short = read.scale.kind in ("nominal", "ordinal")
            labels = own_labels(read.scale.labels[read._used_labels()].tolist()) if is_short else []
            found.labels[name] = [*declared, *(one for one in labels if loose_key(one) not in map(loose_key, declared))]
            found.unused_labels[name] = [one for one in declared if loose_key(one) not in map(loose_key, labels)]
            found.changes += [nobody_used(name, one) for one in found.unused_labels[name] if read is ratings]
    for name in study.covariates if found.sheet else ():
        assert found.sheet is not None
        column = found.sheet.table.find(name)
        if column.filled_count and holds_dates(column):
            found.groupings |= {f"{name}:{period}": f"{name}, by {period}" for period in reversed(PERIODS)}
        elif column.filled_count:
            found.groupings[name] = name


def _ratings(study: Study, name: str) -> Ratings | Notice:
    try:
        return study[name] if study.conditions else as_ratings(study[name])
    except AgreementError as error:
        return error.notice


def _every_rater(found: Overview, studies: Studies) -> tuple[str, ...]:
    """None where each rater is a column, which has a tick of its own."""
    if found.sheet is None:
        turned = {name: value for name, value in found.reading.items() if name in ("rater", "subject")}
        masks = masks_in(studies.read(found.files, turned))
        return () if masks is None else masks.raters or ()
    table, layout = found.sheet.table, found.sheet.layout
    if layout.rater is not None:
        return names_of(found.sheet.spelling.ids(table.find(str(layout.rater)), "", []).labels)
    part = found.design and found.design.rater_source
    return tuple(dict.fromkeys(own[part] for own in found.design.parts.values())) if found.design and part else ()
