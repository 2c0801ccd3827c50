"""A whole reading of a table, and the view of the table that readings are made from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

from agreekit._util.text import count, listing, quote, show
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.reading.cells.lists import with_lists
from agreekit.reading.cells.spelling import Spelling
from agreekit.reading.columns import Column
from agreekit.reading.design.aside import plain_asides
from agreekit.reading.design.sampling import sample_of
from agreekit.reading.layout import NO_OPTIONS, ROLES, Layout, Names
from agreekit.reading.shapes.design import Factor
from agreekit.reading.shapes.placing import free_columns
from agreekit.reading.source import Sheet
from agreekit.reading.table import Table, as_list, chosen, globbed, matching

# The readings that a script is offered.
OFFERED = 4
_LISTED = 6
_ROLES_IN_WORDS = {"subject": "part of the subject's id", "ignore": "nothing, so that its rows are pooled"}


@dataclass(frozen=True)
class Expected:
    """What the analysis at hand knows about the columns: that they are `items` of a test, or that some are `raters`."""

    items: bool = False
    # Whether the caller has said that the table is wide.
    wide: bool = False
    raters: Names = ()
    # The columns of groups. If a rater rated a subject once in each group, they are conditions.
    groups: Names = ()


@dataclass(frozen=True)
class Reading:
    """One way to take a table. `options` are what a user adds to ask for it, and `sheet` has its whole layout."""

    description: str
    options: Mapping[str, Any]
    sheet: Sheet = field(repr=False)
    shape: str = field(repr=False)
    # Why each column was taken as it was.
    reasons: Mapping[str, str] = field(repr=False)
    # A reading with no doubts fits. `merit` only puts the offers in order.
    doubts: tuple[str, ...] = ()
    merit: float = field(default=0.0, repr=False)
    notices: tuple[Notice, ...] = field(default=(), repr=False)
    # What speaks against taking these columns for raters, where this reading's structure is plain.
    objection: tuple[str, frozenset[str]] | None = field(default=None, repr=False)
    # Each with the role that this reading gives it, and the same reading with other roles, if they are possible.
    factors: tuple[Factor, ...] = field(default=(), repr=False)
    with_roles: Callable[[Sequence[str]], "Reading | None"] = field(default=lambda _: None, repr=False)

    @property
    def outline(self) -> tuple[Any, ...]:
        """A key that is equal for readings which differ only in the roles that are open."""
        if all(factor.settled for factor in self.factors):
            return self.description, self.sheet.layout.join
        factors = ((one.name, one.levels, one.first_levels, one.choices) for one in self.factors)
        layout = self.sheet.layout
        return *factors, layout.fill_down, layout.explode, layout.unnest, layout.join, layout.pattern and layout.raters

    @property
    def rated(self) -> set[str]:
        """The columns that options pick for their ratings, which may be by position, by a glob, or in another case."""
        layout = self.sheet.layout
        raters = layout.raters if self.shape in ("wide", "frequencies") else None
        return {column.name for column in self.sheet.table.select(layout.rating or layout.subjects or raters or ())}

    @property
    def open_roles(self) -> str:
        """The roles that this reading gives to the open factors, in words."""
        return " and ".join(
            f"{one.called} as {_ROLES_IN_WORDS.get(one.role, f'the {one.role}s')}"
            for one in self.factors
            if not one.settled
        )

    def doubted(self, *doubts: str, by: float = 0.0) -> "Reading":
        return replace(self, doubts=(*self.doubts, *doubts), merit=self.merit - by)


@dataclass(frozen=True)
class View:
    """A table as the proposers see it. `again` detects anew under further options, such as `fill_down`."""

    sheet: Sheet
    expected: Expected
    again: Callable[..., list[Reading]]

    @property
    def layout(self) -> Layout:
        return self.sheet.layout

    @cached_property
    def table(self) -> Table:
        return sample_of(self.sheet.table)

    @cached_property
    def free(self) -> list[Column]:
        """The columns that the user gave no role, as ratings in them would be read."""
        spelling, columns = self.sheet.spelling, free_columns(self.table, self.layout)
        if self.layout.recode or spelling.gap_keys:
            columns = [self._spelling_of(column).blanked(spelling.recoded(column)) for column in columns]
        return list(map(with_lists, columns)) if self.sheet.typed else columns

    def _spelling_of(self, column: Column) -> Spelling:
        """A code for a gap that was given for one column is a rating in the others."""
        if not isinstance(codes := self.layout.missing, Mapping):
            return self.sheet.spelling
        own = {name: one for name, one in codes.items() if name == column.name or name not in self.table.places}
        return replace(self.sheet.spelling, layout=replace(self.layout, missing=own))

    @cached_property
    def aside(self) -> dict[str, str]:
        """The columns that hold no ratings under any reading, each with what it holds."""
        columns = [column for column in self.free if column.name not in self.table.origins]
        found = plain_asides(columns)
        return {name: why for name, why in found.items() if why == "empty" or name not in self.expected_raters}

    @cached_property
    def rest(self) -> list[Column]:
        return [
            column for column in self.free if column.name not in self.aside and column.name not in self.table.origins
        ]

    @cached_property
    def expected_raters(self) -> set[str]:
        names = self.table.names
        return {
            names[place] for name in self.expected.raters for place in globbed(name, names) or matching(name, names)
        }

    @cached_property
    def group_columns(self) -> list[str]:
        return [column.name for column in self.table.select(self.expected.groups)]

    @cached_property
    def stated_roles(self) -> dict[str, str]:
        return {column.name: role for role in ROLES for column in self.table.select(self.layout.columns_of(role))}

    @cached_property
    def stated_keys(self) -> list[Column]:
        return [self.as_ids(self.table.find(name)) for name in self.stated_roles]

    def as_ids(self, column: Column) -> Column:
        return self.sheet.spelling.ids(self.table.find(column.name), "", [])

    @cached_property
    def rater_columns(self) -> list[Column] | None:
        """The columns that `raters` picks, unless it picks none, or names files."""
        names, table = self.layout.raters, self.table
        with suppress(AgreementError):
            if names and table.origin is not None and "*" not in names:
                chosen(names, list(map(show, table.find(table.origin).labels)), "rater")
                return None
        with suppress(AgreementError):
            return table.select(names or ()) or None
        return None

    def without(self, *options: str) -> "View":
        """This view without some of the user's options, to find counts that `ignore` or `recode` would hide."""
        given = {name: getattr(NO_OPTIONS, name) for name in self.layout.given() if name in options}
        return replace(self, sheet=replace(self.sheet, layout=replace(self.layout, **given))) if given else self

    def reading(
        self,
        shape: str,
        description: str,
        options: Mapping[str, Any],
        roles: Mapping[str, Any],
        aside: Mapping[str, str],
        **facts: Any,
    ) -> Reading:
        """A reading that the user asks for with `options`. `roles` complete its layout, and `aside` is left out."""
        ignore = [name for name in aside if name in self.table.places and name not in roles.get("subject", ())]
        sheet = replace(self.sheet, layout=self.layout.adding(**roles, ignore=ignore or None))
        given = self.layout.given()
        offered = {
            name: value
            for name, value in options.items()
            if name not in given
            or name == "ignore"
            or (name in ROLES and len(as_list(value)) > len(self.table.select(self.layout.columns_of(name))))
        }
        return Reading(description, offered, sheet, shape, {**aside, **facts.pop("reasons", {})}, **facts)

    def picking(self, option: str, columns: Sequence[Column], keys: Sequence[str] = ()) -> dict[str, Any]:
        """The shortest options that pick just these columns, where other options name the `keys`."""
        names = [column.name for column in columns]
        if len(names) <= _LISTED:
            return {option: names if len(names) > 1 else names[0]}
        every = self.table.names
        start, end = _common_start(names), _common_start([name[::-1] for name in names])[::-1]
        for glob in (f"{start}*", f"*{end}", f"{start}*{end}"):
            if [every[place] for place in globbed(glob, every)] == names:
                return {option: glob}
        taken = {*names, *keys}
        others = [column.name for column in self.free if column.name not in taken]
        if 2 * len(others) >= len(names):
            return {option: names}
        return {option: "*", "ignore": others} if others else {option: "*"}


def _common_start(names: Sequence[str]) -> str:
    return "".join(
        letters[0] for letters in takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    )


def named(names: Iterable[str], noun: str, most: int = 4) -> str:
    names = list(names)
    return f"{count(len(names), noun)} ({listing(names, most=most)})"


def further_roles_in_words(roles: Mapping[str, str]) -> str:
    """The end of a description, for the columns that name the variable and the frequency."""
    return "".join(
        f", counted in {quote(name)}" if role == "frequency" else f", with each {quote(name)} as a {role}"
        for role, name in roles.items()
    )
