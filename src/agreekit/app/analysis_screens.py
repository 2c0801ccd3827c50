"""The screens that show an analysis: its settings, then the result that belongs to just those settings."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from htmltools import Tag, TagChild, tags

import agreekit as ak
from agreekit._util.text import printable
from agreekit.app.job import Job
from agreekit.app.overview import Overview, overview_of
from agreekit.app.results import DRAWING, Files, drawn, finished, passage, saved, shown, take_away
from agreekit.app.settings import named, values_of
from agreekit.app.tab import Tab
from agreekit.app.variable_details import details_of
from agreekit.app.widgets import Scopes, awaited, button, control, field, in_words, setting_fields
from agreekit.data.ratings import Ratings
from agreekit.measures.choice import Choice, plans_for
from agreekit.measures.icc import Icc
from agreekit.measures.kappa import Kappa
from agreekit.measures.kendall import Kendall
from agreekit.measures.krippendorff import Krippendorff
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.messages.syntax import ON_COMMAND_LINE
from agreekit.output.report import TITLE, renderer_for
from agreekit.output.report.methods import references_in
from agreekit.output.report.methods_study import study_paragraph
from agreekit.output.report.study import study_page

_MOST_BUTTONS = 30
_PER_VARIABLE = ("coefficient", "weight", "estimator")


def _screen(tab: Tab, fields: Sequence[TagChild], scopes: Scopes, result: Callable[[], TagChild]) -> TagChild:
    return [
        tags.div(*fields, class_="fields", id="settings"),
        tags.div(awaited(tab, "Working", result, scopes), id="result"),
    ]


def _settled(tab: Tab) -> Overview:
    found = overview_of(tab)
    if not found.variables:
        raise AgreementError("It is not yet settled how to read the files. Settle that on `inspect()`.")
    return found


def _own(variable: str) -> str:
    """The scope of one variable's settings."""
    return f"variable {variable}"


def _has_objects(variable: Ratings | Notice) -> bool:
    return isinstance(variable, Ratings) and variable.scale.kind in ("spans", "boxes")


def table_screen(tab: Tab) -> TagChild:
    found, choices = _settled(tab), tab.choices
    scopes = dict.fromkeys(("by", "level", "generalize", "benchmark"), "study")
    if any(map(_has_objects, found.variables.values())):
        scopes["iou"] = "study"

    def open_variable(name: str) -> None:
        tab.choose(tab.choices.opening(name))
        tab.go("variable")

    def result() -> TagChild:
        own: dict[str, dict[str, Any]] = {}
        for variable in found.variables:
            for name, value in values_of(choices, _own(variable), *_PER_VARIABLE).items():
                own.setdefault(name, {})[variable] = value
        done = finished(tab, Job("table", choices.files, choices.reading, values_of(choices, "study", *scopes) | own))

        def report(name: str) -> tuple[str, Callable[[], bytes]]:
            def render() -> bytes:
                blocks = study_page(done.result, own.get("weight"), ON_COMMAND_LINE)
                with DRAWING:
                    return renderer_for(name)(TITLE, blocks)

            return name, render

        def conflicts() -> ak.Report:
            return ak.conflicts(tab.study(choices.files, choices.reading)).to_report()

        files: Files = {
            "Report as a web page": report("agreement-report.html"),
            "Report for Word": report("agreement-report.docx"),
            "Conflict list for Excel": saved("conflicts.xlsx", conflicts),
        }

        def methods() -> Tag:
            text = tab.result((done.job, "methods"), partial(study_paragraph, done.result, has_limits=False))
            return passage("Methods paragraph", "methods", "\n\n".join([text, *references_in(text)]))

        names = list(found.variables)[:_MOST_BUTTONS]
        return [
            tags.div(
                tags.span("See a variable in detail, or change its coefficient:"),
                *(button(tab, name, partial(open_variable, name), "open") for name in names),
                class_="buttons opening",
            ),
            tags.p(printable(f"You chose {in_words(own)}."), class_="hint") if own else None,
            shown(tab, done, scopes),
            take_away(tab, done, "agreement-table", files, tags.div(awaited(tab, "Writing", methods))),
        ]

    return _screen(tab, setting_fields(tab, scopes, by=named(found.covariates)), scopes, result)


class _Opened:
    """The variable that the screens for one variable are about."""

    def __init__(self, tab: Tab) -> None:
        self._choices, variables = tab.choices, _settled(tab).variables
        self.name = name if (name := tab.choices.variable) in variables else next(iter(variables))
        self._found = variables[self.name]
        self._reading = tab.choices.reading_of(self.name) if len(variables) > 1 else tab.choices.reading
        menu = control(["variable"], self.name, named(variables))
        self.fields = [field("Variable", "This page is about one variable.", menu)] * (len(variables) > 1)
        self.raters = named(self._found.raters or ()) if isinstance(self._found, Ratings) else {}
        self.has_objects = _has_objects(self._found)

    @property
    def ratings(self) -> Ratings:
        if isinstance(self._found, Notice):
            raise AgreementError(self._found.sentence, *self._found.remedies)
        return self._found

    def job(self, analysis: str, options: Mapping[str, Any], interval: Mapping[str, Any] | None = None) -> Job:
        return Job(analysis, self._choices.files, self._reading, options, interval or {})


def variable_screen(tab: Tab) -> TagChild:
    opened, choices = _Opened(tab), tab.choices
    own = _own(opened.name)
    first = {"iou": "study"} if opened.has_objects else dict.fromkeys((*_PER_VARIABLE, "g"), own)
    scopes = first | {"method": own} | dict.fromkeys(("level", "generalize"), "study")

    def job() -> Job:
        interval = values_of(choices, own, "method") | values_of(choices, "study", "level", "generalize")
        if opened.has_objects:
            return opened.job("object_agreement", values_of(choices, "study", "iou"), interval)
        options = values_of(choices, own, "estimator", "g")
        # The table's own plan, so that the two screens cannot differ on what suits the scale.
        measure = plans_for(opened.ratings, Choice(**values_of(choices, own, "coefficient", "weight")))[0].measure
        if isinstance(measure, Kappa):
            weight = {} if measure.weight is None else {"weight": measure.weight}
            return opened.job("kappa", weight | options, interval)
        if options:
            raise AgreementError(f"Only a kappa takes `{next(iter(options))}`. Clear it, or choose a kappa.")
        if isinstance(measure, Krippendorff):
            return opened.job("krippendorff_alpha", {"metric": measure.level}, interval)
        return opened.job({Icc: "icc", Kendall: "kendall_w"}[type(measure)], {}, interval)

    def result() -> TagChild:
        done = finished(tab, tab.result(("job", choices), job))

        def details() -> TagChild:
            return tab.result((done.job, "details"), lambda: drawn(details_of(done.result, done.job)))

        return [
            shown(tab, done, scopes),
            tags.div(awaited(tab, "Looking at raters and subjects", details), class_="tables", id="details"),
            take_away(tab, done, "coefficients"),
        ]

    return _screen(tab, [*opened.fields, *setting_fields(tab, scopes)], scopes, result)


def judge_screen(tab: Tab) -> TagChild:
    opened, choices = _Opened(tab), tab.choices
    analysis = choices.settings.get(("judge", "test"), "judge")
    names = ("judge", "panel", *(("margin", "unanswered", "weight") if analysis == "judge" else ("epsilon", "score")))
    scopes = dict.fromkeys(("test", *names), "judge")

    def result() -> TagChild:
        if "judge" not in (options := values_of(choices, "judge", *names)):
            return tags.p("Choose the candidate to see the result.", class_="prompt")
        done = finished(tab, opened.job(analysis, options))
        return [shown(tab, done, scopes), take_away(tab, done, "judge-check")]

    return _screen(tab, [*opened.fields, *setting_fields(tab, scopes, judge=opened.raters)], scopes, result)


def consensus_screen(tab: Tab) -> TagChild:
    opened, scopes = _Opened(tab), {"gold": "consensus"}

    def result() -> TagChild:
        done = finished(tab, opened.job("consensus", values_of(tab.choices, "consensus", "gold")))
        labels = {"Every subject's label as CSV": saved("labels.csv", lambda: done.report.only("labels"))}
        return [shown(tab, done, scopes), take_away(tab, done, "consensus", labels)]

    return _screen(tab, [*opened.fields, *setting_fields(tab, scopes, gold=opened.raters)], scopes, result)


def plan_screen(tab: Tab) -> TagChild:
    choices = tab.choices
    basis = choices.settings.get(("plan", "basis"), "kappa")
    opened = _Opened(tab) if basis == "pilot" else None
    needed = {"kappa": ("kappa", "prevalences"), "icc": ("icc",)}.get(basis, ())
    names = (*needed, "weight" if opened else "raters", "width", "null", "power")
    scopes = dict.fromkeys(names, "plan")
    bases = {"icc": "An ICC that I expect"} | ({"pilot": "My file, as a pilot"} if choices.files else {})

    def result() -> TagChild:
        options = values_of(choices, "plan", *names)
        if not (options.keys() >= set(needed) and options.keys() & {"width", "null"}):
            asked = "what you expect, and " * bool(needed)
            return tags.p(f"Fill in {asked}a width or a value to rule out.", class_="prompt")
        done = finished(tab, opened.job("plan", options) if opened else Job("plan", (), {}, options))
        answer = tags.p(f"You need {done.result.subjects:,} subjects.", class_="needed")
        return [answer, shown(tab, done, scopes), take_away(tab, done, "sample-size")]

    first = setting_fields(tab, {"basis": "plan"}, basis=bases)
    return _screen(tab, [*first, *(opened.fields if opened else ()), *setting_fields(tab, scopes)], scopes, result)
