"""The page for one variable: its coefficients or another analysis, and where its raters disagree."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations
from typing import Any

from htmltools import TagChild, tags

import agreekit as ak
from agreekit._util.text import printable
from agreekit.analyses.diagnose import diagnosis_beside
from agreekit.analyses.options import as_keywords
from agreekit.analyses.table.rows import reported
from agreekit.app.choices import Choices
from agreekit.app.job import Job
from agreekit.app.notices import awaited, notices
from agreekit.app.pages.opened import Opened, analysis_menu, coefficient_menu, own_choices, table_choices, with_result
from agreekit.app.results import Finished, drawn, finished, repeating, saved, saved_page, shown, table_files
from agreekit.app.settings import IN_THE_TABLE, Settings, per_variable, usable
from agreekit.app.tab import Tab
from agreekit.app.widgets import field, hint, menu
from agreekit.app.words import ON_SCREEN, further_analyses, in_words, plain_report
from agreekit.measures.base import Measure
from agreekit.measures.choice import Analysis, analyses_for, chosen, coefficient_names, refuse_unfollowed, scale_open
from agreekit.messages.errors import AgreementError
from agreekit.messages.syntax import split, typed
from agreekit.output.report.diagnostics import diagnostics
from agreekit.results.blocks import Beside, Block, Grid, Heading
from agreekit.results.numbers import confidence, interval
from agreekit.results.pictures import Picture

_LISTED_SUBJECTS, _MOST_IN_PAIRS, _MOST_IN_DETAIL = 1000, 30, 12
_OF_THE_INTERVAL = ("interval", "level", "generalize", "benchmark", "alternative", "resamples", "seed")
_IF_SCALE = {
    "nominal": "If the ratings are codes",
    "ordinal": "If they are grades",
    "measurement": "If they are measurements",
}


def variable_page(tab: Tab) -> TagChild:
    opened = Opened(tab)
    further = {name: family for name, family in further_analyses().items() if _suits(family, opened)}
    offers = {"": "Agreement, as in the table"} | {name: family.caption for name, family in further.items()}
    help = "Limits of agreement compare two methods. Generalizability says how many raters or tasks a score needs."
    picked, picker = analysis_menu(tab, "variable", "Analysis", help, offers)
    if family := further.get(picked):
        names = _names(opened, family, tab.choices.setting(scope := f"{picked} of {opened.name}", "interval"))
        settings = opened.settings("variable", names, family=family, own_scope=scope)
        form = settings.form(opened.field, picker, _pair_menu(opened, family), in_sight=list(family.options()))
        return with_result(settings, form, partial(_further, opened, settings, family))
    try:
        analyses = _analyses(opened)
    except AgreementError:
        analyses = []
    bare = opened.settings("variable", [])
    family = type(analyses[-1].measure) if analyses else coefficient_names().get(bare.text("coefficient"))
    # A setting that the coefficient cannot follow stays in sight, since that is where it is taken back.
    in_use = [name for name in sorted(per_variable()) if bare.text(name)]
    names = ["coefficient", *(_names(opened, family, bare.text("interval")) if family else []), *in_use]
    menus = coefficient_menu(lambda one: _suits(one, opened))
    settings = opened.settings("variable", list(dict.fromkeys(names)), family=family, menus=menus)
    form = settings.form(opened.field, picker, _pair_menu(opened, family) if family else None)
    return with_result(settings, form, partial(_agreement, opened, settings))


def _suits(family: type[Measure], opened: Opened) -> bool:
    return any(
        one.scale.kind in family.kinds
        or (one.scale.kind == "nominal" and one.scale.stated_kind is None and "ordinal" in family.kinds)
        or (one.scale.kind == "masks" and family.takes_volumes())
        for one in opened.if_read
    )


def _names(opened: Opened, family: type[Measure], interval: str) -> list[str]:
    names = [
        *family.options(),
        "values",
        "by",
        *(_OF_THE_INTERVAL if interval == "bootstrap" else _OF_THE_INTERVAL[:-2]),
    ]
    return usable([name for name in names if name not in family.lacks], *opened.if_read)


def _analyses(opened: Opened) -> list[Analysis]:
    tab, ratings = opened.tab, opened.ratings
    choices = own_choices(tab, opened.found, opened.name) | opened.settings("", usable(["iou"], ratings)).values()
    values, choices = choices.pop("values", None), chosen(choices)

    def work() -> list[Analysis]:
        scored = ratings if values is None else ratings.with_sorted_scale().on_scale(None, values)
        refuse_unfollowed(choices, analyses := analyses_for(scored, **choices))
        return analyses

    return tab.work.result(("analyses", opened.job("", choices), values), work)


def _job(opened: Opened, settings: Settings, measure: Measure, method: str | None) -> Job:
    own = {name: vars(measure)[name] for name, one in measure.options().items() if vars(measure)[name] != one.default}
    shared = settings.values(*_OF_THE_INTERVAL[1:]) | ({"method": method} if method else {})
    return opened.by_group(measure.function, own | settings.values("values", "by"), shared)


def _further(opened: Opened, settings: Settings, family: type[Measure]) -> TagChild:
    measure = family.suited(opened.ratings.scale.kind, **settings.values(*family.options()))
    job = _job(opened, settings, measure, settings.text("interval") or None)
    return _result(opened, settings, finished(opened.tab, job), family.caption)


def _agreement(opened: Opened, settings: Settings) -> TagChild:
    analyses = _analyses(opened)
    if analyses[0].by_label:
        choices = as_keywords(table_choices(opened.tab, opened.found, opened.name))
        job = opened.job("table", choices | settings.values("by", "level", "generalize", "benchmark"))
        done = finished(opened.tab, job)
        return [shown(settings, done, table_files(done, "coefficients")), repeating(job)]

    def one(analysis: Analysis) -> TagChild:
        def first(result: Any) -> str:
            return reported(analysis, next(iter(_fits(result).values())))

        job = _job(opened, settings, analysis.measure, analysis.interval)
        done = finished(opened.tab, job, first, analysis.coefficient)
        suffix = f"-{analysis.scale}" if len(analyses) > 1 else ""
        return _result(opened, settings, done, f"Agreement on {opened.name}", _lead(done, first(done.result)), suffix)

    only_here = settings.values(*(per_variable() - IN_THE_TABLE.keys()))
    return [
        hint(f"The Table page does not use {in_words(only_here)}.") if only_here else None,
        notices(settings, [scale_open([opened.name], analyses[1].scale)] if analyses[1:] else []),
        *(
            [
                tags.h3(_IF_SCALE[analysis.scale]) if analyses[1:] else None,
                notices(settings, analysis.notices),
                awaited(settings, "Working", partial(one, analysis)),
            ]
            for analysis in analyses
        ),
    ]


def _fits(result: Any) -> Mapping[str, ak.Result]:
    """The fit to the whole study, or else one for each condition."""
    whole: Any = result.overall if isinstance(result, ak.Grouped) else result
    return result.groups if whole is None else {"": whole}


def _lead(done: Finished, coefficient: str) -> TagChild:
    fit = _fits(done.result).get("")
    if fit is None:
        return None
    row = next(row for row in done.report.table().records() if row["coefficient"] == coefficient)
    figure = interval(row["estimate"], row["lower"], row["upper"])
    words = (
        f"{fit._family.called(fit, coefficient)}, with its {confidence(done.job.interval.get('level', 0.95))} "
        "interval: "
    )
    return tags.p(printable(words), tags.strong(figure), class_="lead")


def _pair_menu(opened: Opened, family: type[Measure]) -> TagChild:
    raters = [name for one in opened.if_read for name in one.raters or ()]
    if family.name not in ("icc", "bland-altman") or not 2 < len(raters) <= _MOST_IN_PAIRS:
        return None
    tab, offers = opened.tab, {typed(pair): " and ".join(pair) for pair in combinations(raters, 2)}
    change = tab.choosing(Choices.with_setting, "variable", "pair")
    picker = menu(tab, "pair", typed(_pair(opened)), {"": "The first pairs", **offers}, change)
    return field("Pair to plot", "For the Bland-Altman plots further down.", picker)


def _pair(opened: Opened) -> list[str]:
    pair = split(opened.tab.choices.setting("variable", "pair")) or []
    return pair if set(pair) <= set(opened.ratings.raters or ()) else []


def _details(done: Finished, pair: list[str]) -> list[Block]:
    level, blocks = done.job.interval.get("level", 0.95), list[Block]()
    for name, fit in list(_fits(done.result).items())[:_MOST_IN_DETAIL]:
        pictures = [one for one in fit._family.section(fit, level, False).blocks if isinstance(one, Picture | Beside)]
        found = [*pictures, *diagnostics(fit, level, ON_SCREEN, True, _LISTED_SUBJECTS, pair).blocks]
        blocks += [Heading(name), *found] if name and found else found
    return blocks


def _result(
    opened: Opened, settings: Settings, done: Finished, title: str, lead: TagChild = None, suffix: str = ""
) -> TagChild:
    tab, job, pair = opened.tab, done.job, _pair(opened)

    def whole_page() -> list[Block]:
        return [*map(Grid, plain_report(done.report, job.own_words).published), *_details(done, pair)]

    def lists() -> ak.Report:
        found = diagnosis_beside(done.result, job.interval.get("level", 0.95), None)
        assert found is not None
        return found.to_report()

    files = {
        "This page for Word": saved_page(f"{done.job.analysis}{suffix}.docx", title, whole_page, job),
        "Table for Excel": saved(f"{done.job.analysis}{suffix}.xlsx", lambda: done.report, job),
    }
    if job.by is None and job.analysis in ("kappa", "icc") and opened.ratings.features is None:
        files["Every rater, pair and subject for Excel"] = saved(f"disagreement{suffix}.xlsx", lists, job)

    def details() -> TagChild:
        return tab.work.result((job, "details", pair), lambda: drawn(_details(done, pair), job))

    return [
        shown(settings, done, files, lead),
        tags.div(
            awaited(settings, "Looking at raters and subjects", details), class_="tables result", id=f"details{suffix}"
        ),
        repeating(job, suffix),
    ]
