"""Saving the choices as a study file, and taking them back from one."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from htmltools import TagChild, tags

import agreekit as ak
from agreekit.app.choices import options_of
from agreekit.app.overview import Overview
from agreekit.app.pages.opened import table_choices
from agreekit.app.settings import Settings, scope_of
from agreekit.app.tab import Tab
from agreekit.app.uploads import SCRATCH
from agreekit.app.widgets import button, hint
from agreekit.reading.remembered import CHOICES


def study_file_panel(tab: Tab, found: Overview) -> TagChild:
    if found.sheet is None and tab.uploads.study_file is None:
        return None
    save = button(tab, "Save the study file", lambda: tab.download(*study_file(tab, found))) if found.study else None
    if (opened := tab.uploads.study_file) is None:
        about = "It holds these choices. Add it beside the ratings next time, and they are read in the same way."
        return save and [tags.h3("The study file"), hint(about), save]
    return [
        tags.h3("The study file"),
        hint(f"The design is as {opened.name} says. To change it, make that file's contents your own choices."),
        tags.div(save, button(tab, "Change the design", partial(_take_over, tab, found)), class_="buttons"),
    ]


def study_file(tab: Tab, found: Overview) -> tuple[str, Callable[[], bytes]]:
    own = {name: table_choices(tab, found, name) for name in found.variables}
    by, folder = Settings(tab, "table", ["by"], found).values().get("by", ()), tab.uploads.folder

    def make() -> bytes:
        # It is written beside the data, so that it names them with no folder.
        path = folder / f"{SCRATCH}{secrets.token_hex(8)}.toml"
        try:
            study = ak.read_study(list(found.files), **found.reading)
            study._choosing({name: one for name, one in own.items() if one}, by).save(path)
            return path.read_bytes()
        finally:
            path.unlink(missing_ok=True)

    return "study.toml", make


def _take_over(tab: Tab, found: Overview) -> None:
    """The checks of later data against the file end here."""
    layout = tab.studies.opened(found.files, tab.choices.reading)[1]
    assert layout.remembered is not None
    choices = replace(tab.choices, reading=options_of(layout, *(name for name in layout.given() if name != "lazy")))
    for variable, saved in layout.remembered.variables.items():
        if saved.get("seen_as") == "measurement" and not choices.option("scale", variable):
            choices = choices.with_option("scale", "measurement", variable)
        own = {name: saved[name] for name in CHOICES if name in saved}
        if own.get("coefficient") == "Krippendorff" and "weight" in own:
            own["metric"] = own.pop("weight")
        for name, text in own.items():
            choices = choices.with_setting(scope_of(variable), name, choices.setting(scope_of(variable), name) or text)
    for column in layout.remembered.by[:1]:
        choices = choices.with_setting("table", "by", choices.setting("table", "by") or column)
    tab.remove_files(layout.remembered.path.name)
    tab.choose(choices)
