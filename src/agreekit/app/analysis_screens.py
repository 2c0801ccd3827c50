"""The screens that show an analysis: its settings, then the result that belongs to just those settings."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from htmltools import Tag, TagChild, tags

import agreekit as ak
from agreekit._util.text import printable
from agreekit.app.job import Job
from agreekit.app.overview import Overview, overview_of
from agreekit.app.results import Files, drawn, finished, passage, saved, shown, take_away
from agreekit.app.settings import named, values_of
from agreekit.app.tab import Tab
from agreekit.app.widgets import ON_SCREEN, Scopes, awaited, button, control, field, in_words, notices, setting_fields
from agreekit.data.ratings import Ratings
from agreekit.measures.choice import Analysis, analyses_for, chosen, refuse_unfollowed, scale_open
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.messages.syntax import ON_COMMAND_LINE
from agreekit.output.report import TITLE, renderer_for
from agreekit.output.report.diagnostics import diagnostics
from agreekit.output.report.methods import methods_paragraph, references_in
from agreekit.output.report.pages import study_page
from agreekit.results.blocks import Text
from agreekit.results.calls import made_with

_MOST_BUTTONS = 30
_PER_VARIABLE = ("coefficient", "weight", "estimator")
_IF_SCALE = {
    "nominal": "If the ratings are codes",
    "ordinal": "If they are grades",
    "measurement": "If they are measurements",
}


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
            for name, value in values_of(choices, _own(variable), *_PER_VARIABLE, "method").items():
                own.setdefault(name, {})[variable] = value
        done = finished(tab, Job("table", choices.files, choices.reading, values_of(choices, "study", *scopes) | own))

        def report(name: str) -> tuple[str, Callable[[], bytes]]:
            def render() -> bytes:
                last = Text(made_with(done.job.command), is_hint=True)
                return renderer_for(name)(TITLE, [*study_page(done.result, ON_COMMAND_LINE), last])

            return name, render

        def conflicts() -> ak.Report:
            return ak.conflicts(tab.study(choices.files, choices.reading)).to_report()

        files: Files = {
            "Report as a web page": report("agreement-report.html"),
            "Report for Word": report("agreement-report.docx"),
            "Conflict list for Excel": saved(
                "conflicts.xlsx", conflicts, Job("conflicts", choices.files, choices.reading, {})
            ),
        }

        def methods() -> Tag:
            text = tab.result((done.job, "methods"), partial(methods_paragraph, done.result))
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
        self.fields = [field("Variable", "This page is about one variable.", menu)] if len(variables) > 1 else []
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

    def jobs() -> list[tuple[Analysis, Job]]:
        asked = (
            values_of(choices, "study", "iou") if opened.has_objects else values_of(choices, own, *_PER_VARIABLE, "g")
        )
        asked = chosen(asked | {"interval": values_of(choices, own, "method").get("method")})
        analyses, found = analyses_for(opened.ratings, **asked), []
        refuse_unfollowed(asked, analyses)
        for analysis in analyses:
            measure, interval = analysis.measure, values_of(choices, "study", "level", "generalize")
            options = {
                name: vars(measure)[name]
                for name, one in measure.options().items()
                if vars(measure)[name] != one.default
            }
            interval |= {"method": analysis.interval} if analysis.interval else {}
            found.append((analysis, opened.job(measure.function, options, interval)))
        return found

    def one_result(analysis: Analysis, job: Job, is_one_of_two: bool) -> TagChild:
        done = finished(tab, job)

        def details() -> TagChild:
            level = job.interval.get("level", 0.95)
            return tab.result((job, "details"), lambda: drawn(diagnostics(done.result, level, ON_SCREEN, True).blocks))

        suffix = f"-{analysis.scale}" if is_one_of_two else ""
        return [
            tags.h3(_IF_SCALE[analysis.scale]) if is_one_of_two else None,
            notices(tab, analysis.notices, scopes),
            shown(tab, done, scopes),
            tags.div(awaited(tab, "Looking at raters and subjects", details), class_="tables", id=f"details{suffix}"),
            take_away(tab, done, f"coefficients{suffix}", suffix=suffix),
        ]

    def result() -> TagChild:
        found = tab.result(("jobs", choices), jobs)
        is_open = len(found) > 1
        said = [scale_open([opened.name], found[1][0].scale)] if is_open else []
        return [notices(tab, said, scopes), *(one_result(*one, is_open) for one in found)]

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
        labels = {"Every subject's label as CSV": saved("labels.csv", lambda: done.report.only("labels"), done.job)}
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
            asked = "what you expect, and " if needed else ""
            return tags.p(f"Fill in {asked}a width or a value to rule out.", class_="prompt")
        done = finished(tab, opened.job("plan", options) if opened else Job("plan", (), {}, options))
        answer = tags.p(f"You need {done.result.subjects:,} subjects.", class_="needed")
        return [answer, shown(tab, done, scopes), take_away(tab, done, "sample-size")]

    first = setting_fields(tab, {"basis": "plan"}, basis=bases)
    return _screen(tab, [*first, *(opened.fields if opened else ()), *setting_fields(tab, scopes)], scopes, result)
