"""A whole study: the ratings of each variable."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from agreekit._util.text import count, listing, printable, quote, unknown
from agreekit.data.frame import as_frame, long_columns, stacked_variables
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, sentences

_OFFERED = 3


class Description(NamedTuple):
    """The names of some columns, and by subject id their values as text."""

    columns: tuple[str, ...]
    by_subject: Mapping[str, tuple[str | None, ...]]


class Origin(Protocol):
    """The table that a study was read from, for what its ratings alone cannot tell."""

    def groups(self, by: tuple[str, ...]) -> dict[str, "Study"]: ...

    def describe(self, columns: Sequence[str]) -> Description: ...

    def answers(self, column: str) -> Any: ...


# Writes the study file of a study, to a path, and if told so over one that was edited.
Writer = Callable[["Study", Any, bool], None]


class Study:
    """Variables x subjects x raters, perhaps in sessions. Make one with `read_study`.

    `study[name]` gives a variable's ratings, on that variable's own scale. Each is read when it is first asked for, so
    a fault in one does not hold up the others. `covariates` are the columns that hold no ratings, and
    `conditions` names the factors whose ratings are kept apart.
    """

    def __init__(
        self,
        readers: Mapping[str, Callable[[], Any]],
        notices: tuple[Notice, ...] = (),
        covariates: tuple[str, ...] = (),
        *,
        design: str | None = None,
        conditions: tuple[str, ...] = (),
        origin: Origin | None = None,
        writer: Writer | None = None,
    ) -> None:
        self.notices, self.covariates = notices, covariates
        self.design, self.conditions = design, conditions
        # The input options that it was read with, as they were given or found.
        self.read_with: Mapping[str, Any] = {}
        # The columns of groups that a study file names.
        self.by: tuple[str, ...] = ()
        # None of these may be a closure, or the study could not be pickled.
        self._readers, self._origin, self._writer = readers, origin, writer
        self._read: dict[str, Any] = {}

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self._readers)

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(self.notices)

    def __getitem__(self, variable: str) -> Any:
        if variable not in self._readers:
            raise AgreementError(unknown("variable", variable, self.variables))
        if variable not in self._read:
            self._read[variable] = self._readers[variable]()
        return self._read[variable]

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)

    def __repr__(self) -> str:
        return printable(f"Study: {count(len(self), 'variable')} ({listing(self.variables, most=12)})")

    def save(self, path: Any, *, overwrite: bool = False) -> None:
        """Write a study file, such as "study.toml". One that was edited by hand is replaced only with `overwrite`."""
        if self._writer is None:
            raise AgreementError("A study file describes a whole table, and not a group, one variable or masks.")
        self._writer(self, path, overwrite)

    def _choosing(self, choices: Mapping[str, Mapping[str, str]], by: Sequence[str]) -> "Study":
        """With other choices of analysis for some variables, and with groups, to be saved in a study file."""
        study = copy(self)
        study.by = tuple(by) or self.by
        chosen = {name: replace(self[name], choices=own) for name, own in choices.items()}
        study._read = self._read | chosen
        return study

    def to_frame(self, *, backend: str = "polars") -> Any:
        """The ratings of all variables as they were read, with a row for each, for "polars", "pandas" or "pyarrow"."""
        return as_frame(stacked_variables({name: long_columns(self[name]) for name in self}), backend)

    def single(self) -> Any:
        """The ratings, for an analysis of one variable."""
        if len(self) > 1:
            raise AgreementError(
                f"There are {count(len(self), 'variable')} ({listing(map(quote, self.variables), most=20)}), and this "
                "analysis takes one. For a row on each of them, use `table()`.",
                *(Remedy("For one of them, add", only=name) for name in self.variables[:_OFFERED]),
                code="several-variables",
            )
        return self[self.variables[0]]

    def describe(self, columns: Sequence[str]) -> Description:
        """What other columns of the input, such as a title, say about each subject."""
        if self._origin is None:
            raise AgreementError(
                "Only a study that was read from a table in memory still has its other columns, and not one "
                "variable's ratings or a lazy table.",
                Remedy("Read the whole study, and a lazy table with", lazy=False),
            )
        return self._origin.describe(columns)

    def answers(self, column: str) -> Any:
        """Another column of the input, such as the gold labels, read in the same way as the ratings."""
        if self._origin is None:
            raise AgreementError(
                f"There is no rater {quote(column)}, and these ratings no longer have other columns. Pass the table, "
                "or a study from `read_study()`."
            )
        return self._origin.answers(column)

    def by_condition(self) -> dict[str, "Study"]:
        """A study for each condition, or none if there are no conditions."""
        parts = {name: self[name].by_condition() for name in self} if self.conditions else {}
        conditions = dict.fromkeys(condition for own in parts.values() for condition in own)
        readers = {one: {name: partial(_under_condition, parts[name], one) for name in self} for one in conditions}
        return {one: Study(own, self.notices, design=self.design) for one, own in readers.items()}

    def grouping(self, by: str | Sequence[str] | None) -> tuple[str, ...]:
        """The columns of groups: these, or else the study file's. Conditions are kept apart in any case."""
        conditions = set(map(str.casefold, self.conditions))
        return tuple(name for name in group_columns(by) or self.by if name.casefold() not in conditions)

    def groups(self, by: str | Sequence[str]) -> dict[str, "Study"]:
        """A study for each value in one or more columns. For dates, add the period: "read_on:month"."""
        if self._origin is None:
            raise AgreementError(
                "Only a study that was read from a table in memory can be split into groups, and not one variable's "
                "ratings or a lazy table.",
                Remedy("Read the whole study, and a lazy table with", lazy=False),
            )
        names = self.grouping(by)
        return self._origin.groups(names) if names or not self.conditions else self.by_condition()


def _under_condition(parts: Mapping[str, Any], condition: str) -> Any:
    if condition not in parts:
        raise AgreementError("This condition has no ratings.", code="empty-group")
    return parts[condition]


def group_columns(by: str | Sequence[str] | None) -> tuple[str, ...]:
    names = () if by is None else tuple(by) if isinstance(by, list | tuple) else (by,)
    if not all(isinstance(name, str) for name in names):
        raise AgreementError("`by` takes the name of a column, or a list of names.", code="bad-option")
    return tuple(map(str, names))
