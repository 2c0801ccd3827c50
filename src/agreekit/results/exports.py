"""What every result can be turned into."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypedDict, Unpack

from agreekit.messages.errors import collected, warn_of_doubts
from agreekit.messages.notices import Notice, sentences
from agreekit.messages.syntax import IN_PYTHON
from agreekit.output import formats
from agreekit.output.formats import plain, web
from agreekit.output.formats.structured import as_csv, as_dict, as_frame
from agreekit.results.calls import Call, made_with
from agreekit.results.report import Report, Table

if TYPE_CHECKING:
    from polars import DataFrame


class Shown(TypedDict, total=False):
    """What a fit's exports take: the options of `confint`, and a `benchmark`. A diagnosis takes `rows`."""

    level: float
    method: str | None
    generalize: bool
    alternative: str
    resamples: int | None
    seed: int | None
    benchmark: str | None
    rows: int


class Exportable(ABC):
    """A subclass has `notices` and `to_report`. The other methods pass their further options on to `to_report`."""

    if TYPE_CHECKING:

        @property
        def notices(self) -> tuple[Notice, ...]: ...

    # Set by `calls.public`.
    _call: ClassVar[Call | None] = None

    @property
    def _doubts(self) -> tuple[Notice, ...]:
        """The notices among which the warnings are."""
        return self.notices

    def _public_fields(self) -> dict[str, Any]:
        """Without the notices, which JSON holds in a form of their own."""
        return {name: one for name, one in vars(self).items() if name != "notices" and name[0] != "_"}

    @abstractmethod
    def to_report(self, *args: Any, **options: Any) -> Report:
        """The facts, tables and notices as plain values."""

    @property
    def notes(self) -> tuple[str, ...]:
        """The notices as sentences."""
        return sentences(self.notices)

    @property
    def tables(self) -> Mapping[str, "DataFrame"]:
        return {name: as_frame(table) for name, table in self.to_report().tables.items()}

    def table(self, name: str | None = None) -> "DataFrame":
        """One of `tables`; by default the first that has rows."""
        frame: DataFrame = self.to_frame(table=name)
        return frame

    def summary(self, *args: Any, **options: Unpack[Shown]) -> str:
        """The printed text, without the notes."""
        return plain.as_text(self.to_report(*args, **options), on_screen=True)

    def to_dict(self, *args: Any, **options: Unpack[Shown]) -> dict[str, Any]:
        """Plain values that are strict JSON, with None for what is undefined."""
        return as_dict(self.to_report(*args, **options))

    def to_frame(self, *args: Any, table: str | None = None, backend: str = "polars", **options: Unpack[Shown]) -> Any:
        """One table, by default the first that has rows, for "polars", "pandas" or "pyarrow"."""
        return as_frame(self.to_report(*args, **options).table(table), backend)

    def to_csv(self, table: str | None = None, **options: Unpack[Shown]) -> str:
        """One table, by default the first that has rows, as CSV that is safe to open in a spreadsheet."""
        return as_csv(self.to_report(**options).table(table))

    def save(self, path: str | os.PathLike[str], table: str | None = None, **options: Unpack[Shown]) -> None:
        """Write a txt, json, csv, md, html, xlsx, docx or tex file, or the main plot as png, svg or pdf.

        It is written whole or not at all. Other extensions give text.
        """
        report = self.to_report(**options)
        saving = f".save(..., {IN_PYTHON.options(options)})" if options else ""
        command = None if self._call is None else self._call.followed_by(saving).text(report.sources)
        report = replace(report if table is None else report.only(table), made_with=made_with(command))
        with collected() as notices:
            formats.format_of(path).save(report, path, IN_PYTHON)
        warn_of_doubts(notices)

    def __repr__(self) -> str:
        return "\n\n".join([self.summary(), *map(plain.notice_line, self.notices)])

    def _repr_html_(self) -> str:
        report = self.to_report()
        # A paper has no use for the advice in notices, but someone at work on the data does.
        advice = Table((), [], footnotes=tuple(map(plain.notice_line, report.notices)))
        return web.as_html([*replace(report, notices=()).published, advice])


def kept_table(name: str) -> "cached_property[DataFrame]":
    """One of a result's tables as its attribute."""
    return cached_property(lambda result: result.table(name))
