"""The page on which the user checks how the files are read, and corrects it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress, islice
from typing import Any

from htmltools import Tag, TagChild, tags

from agreekit._util.text import capital, count, joined, listing, printable
from agreekit.analyses.inspection import outlines
from agreekit.app.choices import Choices
from agreekit.app.design import OF_THE_DESIGN
from agreekit.app.input_fields import names_ticks, option_field, row_filter
from agreekit.app.notices import awaited, changes, notices, progress
from agreekit.app.overview import Overview, adopting, design_of, overview_of
from agreekit.app.pages.design_form import design_form
from agreekit.app.pages.scales import scales
from agreekit.app.pages.study_file import study_file_panel
from agreekit.app.preview import Preview
from agreekit.app.settings import Settings
from agreekit.app.tab import Tab
from agreekit.app.widgets import button, fields, folded, hint, ticks, toggled
from agreekit.app.words import in_words
from agreekit.app.work import PendingError
from agreekit.messages.notices import Notice, note
from agreekit.reading.design import NO_READING, UNCLEAR, Detector
from agreekit.reading.design.reading import Expected, Reading
from agreekit.reading.layout import OPTIONS
from agreekit.reading.masks import MASK_OPTIONS
from agreekit.reading.table import chosen

_LONGEST_CELL, _OTHER_READINGS = 40, 8


def reading_page(tab: Tab) -> TagChild:
    try:
        found = overview_of(tab)
    except PendingError as pending:
        # The browser keeps the old controls, so that the next click, the keyboard's place and the scrolling survive.
        kept = tags.div(id="reading", data_keep=None if pending.task.is_cancelled else "")
        return [tags.div(progress(tab, "Reading", pending), class_="floating"), kept]
    settings = Settings(tab, "reading", found=found)
    is_masks = found.sheet is None and bool(found.inspection and found.inspection.settled)
    if tab.study_file:
        # Its choices are not the user's own, so controls here would not show them.
        parts = [_verdict(settings, found), changes(settings), study_file_panel(tab, found), _previews(found.previews)]
        return _page(*parts, scales(settings, found), _chosen(tab))
    columns = found.sheet.table.names if found.sheet else []
    advanced = (option_field(tab, name, columns) for name in (MASK_OPTIONS if is_masks else OPTIONS) if name != "lazy")
    is_ticked = found.design is not None and found.design.rated == found.every_variable
    content = [
        _verdict(settings, found),
        changes(settings),
        _sheets(tab, found),
        design_form(tab, found) if found.design else None,
        names_ticks(tab, "raters", found.every_rater, "Untick those who should not count.")
        if found.every_rater
        else None,
        names_ticks(tab, "only", found.every_variable, "Untick those that you do not need.")
        if len(found.every_variable) > 1 and (not is_ticked or "only" in found.reading)
        else None,
        _previews(found.previews),
        scales(settings, found),
        _chosen(tab),
        study_file_panel(tab, found),
        folded("Keep only some rows", row_filter(tab, found.sheet)) if found.sheet else None,
        _other_readings(settings, found) if found.design and found.variables else None,
        folded("Advanced settings", fields(*advanced), class_="advanced"),
    ]
    return _page(*content)


def _page(*parts: TagChild) -> TagChild:
    """Each part keeps its place in the document, whether or not the others are there."""
    return [tags.div(class_="floating"), tags.div(*map(tags.div, parts), id="reading")]


def _verdict(settings: Settings, found: Overview) -> TagChild:
    tab, inspection = settings.tab, found.inspection
    if found.problem is not None or inspection is None:
        return notices(settings, filter(None, [found.problem]))
    if found.study is not None:
        doubts = [one for one in inspection.notices if one.severity != "note"]
        # What is wrong with one variable is said beside it.
        own = [one.sentence for one in found.variables.values() if isinstance(one, Notice)]
        said = [one for one in (*doubts, *found.study.notices) if one.code != "reading" and one.sentence not in own]
        # The design is counted from the ratings as they were read, so it is true under any option.
        read = found.study.design or next(iter(inspection.readings)).description if found.sheet else None
        return [
            tags.div(
                tags.p(
                    ["Read as ", tags.strong(printable(read)), "."]
                    if read
                    else printable(inspection.notices[0].sentence),
                    class_="result",
                ),
                button(tab, "This is right: show the table", partial(tab.go, "table"), class_="primary"),
                class_="verdict",
            ),
            notices(settings, said),
        ]
    # The form below takes the place of the options that these would offer.
    asked = [replace(one, remedies=()) if one.code in (UNCLEAR, NO_READING) else one for one in inspection.notices]
    if not inspection.readings or inspection.notices[0].code != UNCLEAR:
        return notices(settings, asked)
    first, *others = outlines(inspection.readings)
    if first.open_roles and found.design and found.design.problem:
        instead = folded("The design below is not my file's", *(_offer(tab, one) for one in others))
        return [notices(settings, [*asked, note(UNCLEAR, found.design.problem)]), instead if others else None]
    return [
        notices(settings, asked),
        tags.h3("Which of these describes your file?"),
        *(_offer(tab, one) for one in (first, *others)),
        hint("If none does, change the design below. It shows the first of these."),
    ]


def _offer(tab: Tab, reading: Reading) -> Tag:
    """Roles that are open stay open."""
    choose = tab.choosing(adopting, reading)
    further = {name: value for name, value in reading.options.items() if name not in OF_THE_DESIGN}
    label = capital(reading.description)
    if reading.open_roles:
        factors = joined(factor.called for factor in reading.factors)
        label = f"Ratings in {listing(design_of(reading, {}).rated, most=4)}, told apart by {factors}"
    return button(tab, label + (f", with {in_words(further)}" if further else ""), choose, class_="remedy")


def _other_readings(settings: Settings, found: Overview) -> Tag:
    tab, studies = settings.tab, settings.tab.studies
    free = {name: value for name, value in found.reading.items() if name not in (*OF_THE_DESIGN, "only")}
    free = {name: value for name, value in free.items() if not OPTIONS[name].per_variable}

    def search() -> list[Reading]:
        source, layout = studies.opened(found.files, free)
        detector = Detector(source, Expected())
        return outlines(islice(detector.offers(layout, detector.readings(layout)), _OTHER_READINGS))

    def offers() -> TagChild:
        readings = [
            one
            for one in tab.work.result(("readings", found.files, free), search)
            if design_of(one, {}) != found.design
        ]
        return [_offer(tab, one) for one in readings] or hint(
            "The app finds no other way. You can change the design above."
        )

    ask = tab.choosing(Choices.with_setting, "reading", "others", "yes")
    is_asked = tab.choices.setting("reading", "others")
    content = awaited(settings, "Looking", offers) if is_asked else button(tab, "Look for other ways", ask)
    return folded("Other ways to read the table", content)


def _sheets(tab: Tab, found: Overview) -> TagChild:
    if not found.sheets:
        return None

    def ticked() -> list[str]:
        wanted = chosen(tab.choices.reading.get("sheet", []), found.sheets, "sheet", strict=False)
        return list(compress(found.sheets, wanted))

    def change(name: str, is_on: bool) -> None:
        # The roles were for other columns, and the sheets may now be a factor too.
        choices = tab.choices.without(*OF_THE_DESIGN)
        tab.choose(choices.with_option("sheet", toggled(found.sheets, ticked(), name, is_on)))

    help = "Tick those that hold ratings. With none ticked, the only sheet that holds a table is read."
    return ticks(tab, OPTIONS["sheet"].label, help, found.sheets, ticked(), change)


def _previews(previews: list[Preview]) -> TagChild:
    if not previews:
        return None
    first, *others = previews
    return [
        tags.h3("The top and the end of the sheet"),
        _preview(first, bool(others)),
        folded("The other sheets and files", *(_preview(one, True) for one in others)) if others else None,
    ]


def _preview(preview: Preview, is_named: bool) -> TagChild:
    def cell(text: str) -> Tag:
        return tags.td(printable(text if len(text) < _LONGEST_CELL else f"{text[: _LONGEST_CELL - 2]}\u2026"))

    rows, width = [], max((len(row.cells) for row in preview.rows), default=0)
    for row in preview.rows:
        rows += [tags.tr(tags.td("\u22ee", colspan=width + 1))] if row.follows_gap else []
        number = tags.th(f"{row.line:,}", tags.span(f" {row.mark}") if row.mark else None, scope="row")
        rows.append(tags.tr(number, *map(cell, row.cells), class_=row.mark.replace(" ", "-") or None))
    header = (tags.th(printable(name or "(no name)"), scope="col") for name in ["Row", *preview.header])
    size = f"{count(preview.size[0], 'row')} and {count(preview.size[1], 'column')}"
    size += f", of which {width} are shown." if width < preview.size[1] else "."
    table = tags.table(tags.thead(tags.tr(*header)) if preview.header else None, tags.tbody(*rows), class_="preview")
    return [tags.div(table, class_="scroll", tabindex="0"), hint(f"{preview.name}: {size}" if is_named else size)]


def _chosen(tab: Tab) -> TagChild:
    reading = tab.choices.reading
    of_design = [name for name in reading if name in OF_THE_DESIGN]

    def item(text: str, what: str, change: Callable[..., Choices], *arguments: Any) -> Tag:
        forget = tab.choosing(change, *arguments)
        return tags.li(printable(text), button(tab, "Forget", forget, what, aria_label=f"Forget {what}"))

    has_design = of_design or tab.choices.design
    items = [item("The design above", "the design", Choices.without, *OF_THE_DESIGN)] if has_design else []
    items += [
        item(in_words({name: reading[name]}), OPTIONS[name].label, Choices.without, name)
        for name in reading
        if name not in (*of_design, "nested")
    ]
    for option, names in tab.choices.unticked.items():
        what = f"the unticked {OPTIONS[option].label.lower()}"
        items.append(item(f"Without {listing(names, most=12)}", what, Choices.unticking, option, []))
    return [tags.h3("What you chose"), tags.ul(*items, class_="chosen")] if items else None
