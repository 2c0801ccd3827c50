"""What the pages of results share: the variable that is open, and its own choices of analysis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from htmltools import TagChild, tags

from agreekit.analyses.options import described
from agreekit.app.choices import STUDY, Choices
from agreekit.app.job import Job
from agreekit.app.notices import awaited, changes
from agreekit.app.overview import Overview, settled
from agreekit.app.settings import IN_THE_TABLE, Settings, per_variable
from agreekit.app.tab import Tab
from agreekit.app.widgets import field, menu, named
from agreekit.app.words import menu_of
from agreekit.data.ratings import Ratings
from agreekit.measures.base import Measure
from agreekit.measures.choice import coefficient_names, with_saved
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice


def own_choices(tab: Tab, found: Overview, variable: str, *names: str) -> dict[str, Any]:
    """Among these options, or else among all that a variable has."""
    choices = Settings(tab, "", sorted(per_variable()), found, [variable]).values(*names)
    # A distance is Krippendorff's, also where the scale no longer picks that coefficient by itself.
    return {"coefficient": "Krippendorff"} | choices if "metric" in choices else choices


def table_choices(tab: Tab, found: Overview, variable: str) -> dict[str, Any]:
    return {IN_THE_TABLE[name]: value for name, value in own_choices(tab, found, variable, *IN_THE_TABLE).items()}


def coefficient_menu(is_offered: Callable[[type[Measure]], bool]) -> dict[str, dict[str, str]]:
    """As `Settings` takes its `menus`."""
    every = menu_of("coefficient", described("coefficient"))
    return {"coefficient": {name: every[name] for name, family in coefficient_names().items() if is_offered(family)}}


def analysis_menu(tab: Tab, page: str, label: str, help: str, offers: Mapping[str, str]) -> tuple[str, TagChild]:
    """Which of a page's analyses is chosen, by default the first, and its field."""
    chosen = chosen if (chosen := tab.choices.setting(page, "analysis")) in offers else next(iter(offers))
    picker = menu(tab, (page, "analysis"), chosen, offers, tab.choosing(Choices.with_setting, page, "analysis"))
    return chosen, field(label, help, picker) if len(offers) > 1 else None


def with_result(settings: Settings, form: TagChild, result: Callable[[], TagChild]) -> TagChild:
    return [form, changes(settings), tags.div(awaited(settings, "Working", result), id="result")]


class Opened:
    """The variable that the pages for one variable are about."""

    def __init__(self, tab: Tab) -> None:
        self.tab, self.found = tab, settled(tab)
        variables = self.found.variables
        self.name = name if (name := tab.choices.setting(STUDY, "variable")) in variables else next(iter(variables))
        self._read = variables[self.name]
        # None or one, so that a page can be drawn for a variable that cannot be read.
        self.if_read = [self._read] if isinstance(self._read, Ratings) else []
        pick = tab.choosing(Choices.with_setting, STUDY, "variable")
        picker = menu(tab, "variable", self.name, named(variables), pick)
        self.field = field("Variable", "This page is about one variable.", picker) if len(variables) > 1 else None

    @property
    def ratings(self) -> Ratings:
        if isinstance(self._read, Notice):
            raise AgreementError(self._read.sentence, *self._read.remedies)
        return self._read

    @property
    def coefficient(self) -> str | None:
        """The one that the user or the study file chose for it."""
        own = own_choices(self.tab, self.found, self.name, "coefficient", "metric")
        name: str | None = with_saved(own, self.if_read[0].choices if self.if_read else {}).get("coefficient")
        return name

    def settings(self, page: str, names: Sequence[str], **more: Any) -> Settings:
        raters = [name for one in self.if_read for name in one.raters or ()]
        return replace(Settings(self.tab, page, names, self.found, [self.name], raters=raters), **more)

    def job(self, analysis: str, options: Mapping[str, Any], interval: Mapping[str, Any] | None = None) -> Job:
        reading = {**self.found.stated, **({"only": [self.name]} if len(self.found.every_variable) > 1 else {})}
        return self.found.job(analysis, reading, options, interval=interval or {})

    def by_group(self, analysis: str, options: Mapping[str, Any], interval: Mapping[str, Any]) -> Job:
        """Conditions, and a study file's groups, are kept apart as the command keeps them."""
        study, options = self.found.study, dict(options)
        assert study is not None
        by = options.pop("by", [] if study.by or study.conditions else None)
        return replace(self.job(analysis, options, interval), by=by)
