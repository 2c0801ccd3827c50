"""Saving the choices as a study file, and taking them back from one."""

import secrets
from copy import copy
from dataclasses import replace
from functools import partial

from htmltools import TagChild, tags

import agreekit as ak
from agreekit._util.text import joined, quote
from agreekit.app.choices import STUDY, VARIABLE, options_of
from agreekit.app.overview import Overview, overview
from agreekit.app.pages.opened import table_choices
from agreekit.app.settings import IN_THE_TABLE, Settings
from agreekit.app.tab import Tab
from agreekit.app.uploads import SCRATCH
from agreekit.app.widgets import button, hint
from agreekit.app.words import in_words
from agreekit.data.ratings import Ratings
from agreekit.measures.choice import with_saved
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import warning
from agreekit.messages.syntax import typed
from agreekit.reading.remembered import CHOICES
from agreekit.reading.shapes.groups import column_and_rule


def study_file_panel(tab: Tab, found: Overview) -> TagChild:
    save = button(tab, "Save the study file", partial(save_study_file, tab)) if found.study and found.sheet else None
    if tab.study_file is None:
        about = "It holds these choices. Add it beside the ratings next time, and they are read in the same way."
        return save and [tags.h3("The study file"), hint(about), save]
    return [
        tags.h3("The study file"),
        hint(
            f"The files are read as {tab.study_file.name} says. To see or change that, make its contents your own "
            "choices."
        ),
        tags.div(button(tab, "Change the design", partial(_take_over, tab, found)), save, class_="buttons"),
    ]


def save_study_file(tab: Tab) -> None:
    """For the choices of this moment, even if the files are still being read under them."""
    now, files, folder = copy(tab), tab.files, tab.uploads.folder

    def make() -> bytes:
        found = overview(files, now.choices, now.studies)
        own = {
            name: with_saved(choices, ratings.choices)
            for name, ratings in found.variables.items()
            if isinstance(ratings, Ratings) and (choices := table_choices(now, found, name))
        }
        by = Settings(now, "table", ["by"], found).values().get("by", ())
        # It is written beside the data, so that it names them with no folder.
        path = folder / f"{SCRATCH}{secrets.token_hex(8)}.toml"
        try:
            if found.problem is not None:
                raise AgreementError(found.problem.sentence)
            ak.read_study(list(files), **found.reading)._choosing(own, by).save(path)
            return path.read_bytes()
        finally:
            path.unlink(missing_ok=True)

    tab.download("study.toml", make)
    names = dict.fromkeys(name for scope, name in tab.choices.settings if scope == STUDY or scope.startswith(VARIABLE))
    if lost := [in_words({name: ...}) for name in names if name not in (*IN_THE_TABLE, "variable")]:
        tab.problem = warning("not-saved", f"A study file cannot hold {joined(lost)}. Set that again when you open it.")


def _take_over(tab: Tab, found: Overview) -> None:
    """The checks of later data against the file end here."""
    layout = tab.studies.opened(tab.files, tab.choices.reading)[1]
    if layout.remembered is None:
        return
    choices = replace(
        tab.choices,
        uses_study_file=False,
        reading=options_of(layout, *(name for name in layout.given() if name != "lazy")),
    )
    for variable, saved in layout.remembered.variables.items():
        if saved.get("seen_as") == "measurement" and not choices.option("scale", variable):
            choices = choices.with_option("scale", "measurement", variable)
        mine = {name: text for name in IN_THE_TABLE if (text := choices.setting(VARIABLE + variable, name))}
        own = with_saved(mine, {name: saved[name] for name in CHOICES if name in saved})
        if own.get("coefficient") == "Krippendorff" and "weight" in own:
            own.setdefault("metric", own.pop("weight"))
        for name, text in own.items():
            choices = choices.with_setting(VARIABLE + variable, name, text)
    for by in () if choices.setting("table", "by") else layout.remembered.by[:1]:
        column, rule = column_and_rule(by, found.sheet.table) if found.sheet else (by, None)
        parts = {"by": column, "cuts": typed(rule)} if isinstance(rule, list) else {"by": by}
        for name, text in parts.items():
            choices = choices.with_setting("table", name, text)
        if lost := layout.remembered.by[1:]:
            sentence = f"The app makes groups by one column, so they are no longer by {joined(map(quote, lost))} too."
            tab.problem = warning("groups-merged", sentence)
    tab.choose(choices)
