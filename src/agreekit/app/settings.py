"""The options of the analysis on a page: their fields, their values, and where each is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from inspect import signature
from typing import Any

from htmltools import Tag, TagChild, tags

import agreekit as ak
from agreekit.analyses.options import ANALYSIS_OPTIONS, described, from_text
from agreekit.app import widgets
from agreekit.app.choices import STUDY, VARIABLE, Choices
from agreekit.app.overview import Overview
from agreekit.app.tab import Tab
from agreekit.app.widgets import fields, menu, named, text_box, tick, ticks, toggled
from agreekit.app.words import menu_of, plain
from agreekit.data.ratings import Ratings
from agreekit.measures.base import MEASURES, Measure
from agreekit.measures.choice import coefficient_names
from agreekit.messages.options import Option
from agreekit.messages.syntax import split, typed

_OF_THE_STUDY = ("level", "generalize", "benchmark", "iou", "per_label")
# A variable's options that the table and a study file take, with their names there.
IN_THE_TABLE = {name: name for name in ("coefficient", "weight", "estimator", "interval")} | {"metric": "weight"}
_LEVELS = {"": "95%", "0.9": "90%", "0.99": "99%"}
# The others are folded away.
_IN_SIGHT = {"by", "level", "generalize", "coefficient", "interval", "weight", "metric", "iou", "tolerance", "judge"}
_IN_SIGHT |= {"panel", "gold", "method", "width", "null", "kappa", "prevalences", "icc", "rater_share", "raters"}
# To `plan` without a pilot, `raters` is their number.
_RATERS = Option("Raters", "How many will rate each subject.", "number", unset="2")


def per_variable() -> set[str]:
    own = {name for family in MEASURES.values() for name in family.options()}
    return {"coefficient", "interval", "values", *own} - {*_OF_THE_STUDY}


def options_in(function: str, *ratings: Ratings) -> list[str]:
    """Those that the function takes, and that can act on some of these ratings."""
    names = signature(getattr(ak, function)).parameters
    offered = {*ANALYSIS_OPTIONS, *per_variable(), "iou"}
    return usable([name for name in names if name in offered], *ratings)


def usable(names: Sequence[str], *ratings: Ratings) -> list[str]:
    kinds = {one.scale.kind for one in ratings}
    acts = {
        "iou": kinds & {"spans", "boxes"},
        "per_label": kinds & {"sets", "spans", "boxes"},
        "values": kinds & {"nominal", "ordinal"},
        "weight": not kinds or kinds & {*MEASURES["kappa"].kinds},
        "feature_weights": any(one.features is not None for one in ratings),
    }
    return [name for name in names if acts.get(name, True)]


@dataclass(frozen=True)
class Settings:
    """A variable's own options are shared by all pages. With an `own_scope`, they are kept apart under that."""

    tab: Tab
    page: str
    names: Sequence[str] = ()
    found: Overview | None = None
    variables: Sequence[str] = ()
    family: type[Measure] | None = None
    raters: Sequence[str] = ()
    # Menus that take the place of an option's own choices.
    menus: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    own_scope: str = ""

    def scope(self, name: str) -> str:
        if name in _OF_THE_STUDY:
            return STUDY
        if name not in per_variable():
            return self.page
        return VARIABLE + self.variables[0] if self.variables and not self.own_scope else self.own_scope

    def text(self, name: str) -> str:
        return self.tab.choices.setting(self.scope(name), name)

    def plain(self, text: str) -> str:
        return plain(text, self.found.own_words if self.found else ())

    def option(self, name: str) -> Option:
        return _RATERS if name == "raters" else described(name, self.family)

    def values(self, *names: str) -> dict[str, Any]:
        """Those that the user set, among these or among all on the page."""
        found: dict[str, Any] = {}
        for name in (name for name in names or self.names if name in self.names and self.text(name)):
            if name == "by":
                cuts = ",".join(split(self.text("cuts")) or ()) if self._takes_cuts else ""
                found[name] = [f"{self.text(name)}:{cuts}" if cuts else self.text(name)]
            else:
                option = self.option(name)
                found[name] = option.form == "flag" or from_text(name, self.text(name), option)
        return found

    def setting(self, choices: Choices, name: str, value: Any) -> Choices:
        """With a value as a remedy has it, which may be a dict by variable."""
        if name in per_variable() and self.variables and not self.own_scope:
            is_by_variable = isinstance(value, Mapping) and self.option(name).form != "amounts"
            for variable, own in value.items() if is_by_variable else dict.fromkeys(self.variables, value).items():
                choices = _with_own(choices, VARIABLE + variable, name, _as_text(own))
            return choices
        return choices.with_setting(self.scope(name), name, _as_text(value))

    def _change(self, name: str, value: Any) -> None:
        self.tab.choose(self.setting(self.tab.choices, name, value.strip() if isinstance(value, str) else value))

    def field(self, name: str) -> TagChild:
        tab, option, text, change = self.tab, self.option(name), self.text(name), partial(self._change, name)
        about, help = (self.scope(name), name), plain(option.help)
        columns = list(self.found.study.covariates) if self.found and self.found.study else []
        if name == "by":
            return self._grouping()
        if option.form == "flag":
            return tags.div(tick(tab, about, option.label, bool(text), change), tags.small(help), class_="field")
        if option.form in ("raters", "names"):
            names = self.raters if option.form == "raters" else columns

            def toggle(one: str, is_on: bool) -> None:
                change(toggled(names, split(self.text(name)) or (), one, is_on))

            ticked = split(text) or []
            return ticks(tab, option.label, help, list(dict.fromkeys([*names, *ticked])), ticked, toggle)
        offers = _LEVELS if name == "level" else self.menus.get(name) or menu_of(name, option)
        if option.form == "rater":
            offers = {"": "None", **named([*columns, *self.raters])}
        if not offers:
            return widgets.field(option.label, help, text_box(tab, about, text, change, placeholder=option.unset))
        # Where an option does not say what leaving it out means, its first choice is the default.
        unset = "As the study file says" if self._is_saved(name) else option.unset or next(iter(offers.values()))
        offers = {"": unset} | {key: words for key, words in offers.items() if words != unset or key in ("", text)}
        return widgets.field(option.label, help, menu(tab, about, text, offers, change))

    def _is_saved(self, name: str) -> bool:
        ratings = self.found.variables.get(self.variables[0]) if self.found and self.variables else None
        return isinstance(ratings, Ratings) and not self.own_scope and IN_THE_TABLE.get(name) in ratings.choices

    @property
    def _takes_cuts(self) -> bool:
        sheet, by = self.found and self.found.sheet, self.text("by")
        return bool(sheet and by in sheet.table.places and sheet.table.find(by).is_numeric)

    def _grouping(self) -> TagChild:
        assert self.found is not None
        assert self.found.study is not None
        option, saved = self.option("by"), self.found.study.by
        offers = {"": "As the study file says" if saved else "No groups", **self.found.groupings}
        picker = menu(self.tab, (self.page, "by"), self.text("by"), offers, partial(self._change, "by"))
        cuts = text_box(self.tab, (self.page, "cuts"), self.text("cuts"), partial(self._change, "cuts"))
        help = "For groups by ranges of the numbers, such as 10, 20."
        return [
            widgets.field(option.label, "Adds a row for each group, such as each site.", picker),
            widgets.field("Cut points", help, cuts) if self._takes_cuts else None,
        ]

    def form(self, *first: TagChild, in_sight: Sequence[str] = ()) -> Tag:
        has_groups = bool(self.found and self.found.groupings) or self.text("by")
        names = [name for name in self.names if name != "by" or has_groups]
        common = [name for name in names if name in _IN_SIGHT or name in in_sight]
        rest = [name for name in names if name not in common]
        # A setting that acts on the result should not be out of sight.
        more = f"More settings ({sum(bool(self.text(name)) for name in rest)} in use)".replace(" (0 in use)", "")
        return tags.div(
            fields(*first, *map(self.field, common)),
            tags.details(tags.summary(more), fields(*map(self.field, rest))) if rest else None,
            id="settings",
        )


def _with_own(choices: Choices, scope: str, name: str, text: str) -> Choices:
    """The options of one coefficient do not outlast it."""
    if name == "coefficient":
        family = coefficient_names().get(text)
        for other in per_variable() - {"interval", "values"}:
            own = family.described(other) if family and other in family.options() else None
            if own is None or (own.choices and choices.setting(scope, other) not in own.choices):
                choices = choices.with_setting(scope, other, "")
    return choices.with_setting(scope, name, text)


def _as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return typed([f"{name}={typed(item)}" for name, item in value.items()])
    return "" if value is False else typed(value)
