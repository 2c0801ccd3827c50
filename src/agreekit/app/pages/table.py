"""The page with the agreement table."""

from dataclasses import replace
from functools import partial
from typing import Any

from htmltools import Tag, TagChild, tags

from agreekit.analyses.options import as_keywords
from agreekit.app.choices import STUDY, VARIABLE, Choices
from agreekit.app.job import Job
from agreekit.app.notices import awaited, notices
from agreekit.app.overview import Overview, settled
from agreekit.app.pages.opened import table_choices, with_result
from agreekit.app.pages.study_file import save_study_file
from agreekit.app.results import finished, passage, repeating, saved, saved_page, shown, table_files
from agreekit.app.settings import IN_THE_TABLE, Settings, options_in, per_variable
from agreekit.app.tab import Tab
from agreekit.app.widgets import button, hint
from agreekit.app.words import ON_SCREEN, in_words, plain_notices
from agreekit.data.ratings import Ratings
from agreekit.data.timelines import TIMED
from agreekit.measures.choice import analyses_for, chosen, refuse_unfollowed
from agreekit.measures.result import check_interval
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, warning
from agreekit.output.report import TITLE
from agreekit.output.report.methods import methods_paragraph, references_in
from agreekit.output.report.pages import study_page

_MOST_BUTTONS = 30


def table_page(tab: Tab) -> TagChild:
    found = settled(tab)
    read = [one for one in found.variables.values() if isinstance(one, Ratings)]
    elsewhere = {*per_variable(), "method"}
    names = [name for name in options_in("table", *read) if name not in elsewhere]
    form = Settings(tab, "table", [*names, "columns"] if found.groupings else names, found)
    # A remedy here may also set a variable's own options.
    settings = replace(form, names=[*form.names, *IN_THE_TABLE], variables=list(found.variables))
    return with_result(settings, form.form(), partial(_result, settings, found, names))


def _result(settings: Settings, found: Overview, names: list[str]) -> TagChild:
    tab, shared = settings.tab, settings.values(*names)
    own = {name: choices for name in found.variables if (choices := table_choices(tab, found, name))}
    clashes = tab.work.result(
        ("clashes", found.files, found.reading, own, shared), partial(_clashes, found, own, "generalize" in shared)
    )
    said = [_clash(settings, name, notice) for name, notice in clashes.items()]
    if not (kept := [name for name in found.variables if name not in clashes]):
        return said
    by_variable: dict[str, dict[str, Any]] = {}
    for variable in (name for name in own if name in kept):
        for name, value in as_keywords(own[variable]).items():
            by_variable.setdefault(name, {})[variable] = value
    reading = {**(found.stated if "by" in shared else found.reading), **({"only": kept} if clashes else {})}
    job = found.job("table", reading, shared | by_variable)
    return [said, awaited(settings, "Working", partial(_table, settings, found, job, by_variable))]


def _clashes(found: Overview, own: dict[str, dict[str, Any]], generalize: bool) -> dict[str, Notice]:
    """The table would stop at any of these, and show no variable at all."""
    clashes = {}
    for name, ratings in found.variables.items():
        try:
            if isinstance(ratings, Ratings):
                choices = chosen(own.get(name, {}))
                check_interval(choices.get("interval", ratings.choices.get("interval")), generalize)
                refuse_unfollowed(choices, analyses_for(ratings, **choices) if choices else [])
        except AgreementError as error:
            if error.notice.code == "bad-option":
                clashes[name] = warning("clash", f"{name} is left out of the table. {error.notice.sentence}")
    return clashes


def _clash(settings: Settings, variable: str, notice: Notice) -> TagChild:
    tab = settings.tab
    forget = tab.choosing(Choices.without_settings, VARIABLE + variable)
    return [notices(settings, [notice]), button(tab, f"Forget the settings of {variable}", forget, class_="remedy")]


def _table(settings: Settings, found: Overview, job: Job, own: dict[str, dict[str, Any]]) -> TagChild:
    tab = settings.tab
    done, read = finished(tab, job), tab.studies.read
    said = plain_notices(done.result.notices, job.own_words)
    page = partial(study_page, replace(done.result, notices=said), ON_SCREEN)
    conflicts = found.job("conflicts", found.reading, settings.values("columns"))
    files = {
        **table_files(done, "agreement-table"),
        "Report for Word": saved_page("agreement-report.docx", TITLE, page, job),
        "Report as a web page": saved_page("agreement-report.html", TITLE, page, job),
    }
    if found.sheet and not any(
        isinstance(one, Ratings) and one.scale.kind == TIMED for one in found.variables.values()
    ):
        files["Conflict list for Excel"] = saved("conflicts.xlsx", lambda: conflicts.run(read).to_report(), conflicts)

    def methods() -> Tag:
        text = tab.work.result((job, "methods"), partial(methods_paragraph, done.result))
        return passage("Methods paragraph", "methods", "\n\n".join([text, *references_in(text)]))

    def see(name: str) -> None:
        tab.choose(tab.choices.with_setting(STUDY, "variable", name))
        tab.go("variable")

    names = list(found.variables)[:_MOST_BUTTONS]
    return [
        hint(f"You chose {in_words(own)}.") if own else None,
        shown(
            settings,
            done,
            files,
            also=button(tab, "Study file", partial(save_study_file, tab)) if found.sheet else None,
        ),
        tags.div(
            tags.span("See a variable in detail, or change its coefficient:"),
            *(button(tab, name, partial(see, name), "open") for name in names),
            class_="buttons",
        ),
        tags.div(awaited(settings, "Writing", methods), class_="result"),
        repeating(job),
    ]
