"""The user's account of how a table is laid out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from agreekit.arrays import Ints, distinct_columns
from agreekit.data.labels import label_array, loose_key
from agreekit.data.scale import Scale
from agreekit.errors import AgreementError
from agreekit.reading.columns import Column, shared_scale
from agreekit.reading.doubts import doubts_about_labels
from agreekit.reading.spelling import Spelling
from agreekit.reading.table import ColumnName, ColumnNames, Table, as_list
from agreekit.text import option, show, unknown

DUPLICATES = ("error", "first", "last", "drop")


@dataclass(frozen=True)
class Labelled:
    """Columns of ratings on their common scale."""

    scale: Scale
    codes: list[Ints]
    notes: list[str]
    taken_for_gaps: frozenset[object]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """`spelling` is set for files. Values in memory are taken as they are."""

    raters: ColumnNames | None = None
    subject: ColumnNames | None = None
    rater: ColumnName | None = None
    rating: ColumnName | None = None
    feature: ColumnName | None = None
    cluster: ColumnName | None = None
    duplicates: str = "error"
    counts: bool = False
    crosstab: bool = False
    raters_in_rows: bool = False
    spelling: Spelling | None = None

    def __post_init__(self) -> None:
        if self.duplicates not in DUPLICATES:
            raise AgreementError(unknown("rule for duplicates", self.duplicates, DUPLICATES))

    @property
    def categories(self) -> Sequence[object] | None:
        """The scale that the user declared for a file."""
        return (self.spelling and self.spelling.categories) or None

    def allow_only(self, shape: str, *allowed: str) -> None:
        for field in fields(self):
            if field.name not in (*allowed, "spelling") and getattr(self, field.name) != field.default:
                raise AgreementError(f"{option(field.name)} does not apply to {shape}. Leave it out.")

    def id_columns(self) -> list[ColumnName]:
        return [name for names in (self.subject, self.cluster) if names is not None for name in as_list(names)]

    def named_columns(self) -> list[str]:
        given = (self.raters, self.subject, self.rater, self.rating, self.feature, self.cluster)
        return [name for names in given if names is not None for name in as_list(names) if isinstance(name, str)]

    def blanked(self, column: Column) -> Column:
        return column if self.spelling is None else self.spelling.blanked(column)

    def ids(self, column: Column, what: str, notes: list[str]) -> Column:
        """A column of ids with one spelling each; what was merged goes into `notes`."""
        if self.spelling is not None:
            column, merged = self.spelling.ids(column, what)
            notes += merged
        return column

    def subject_ids(self, table: Table, notes: list[str]) -> Column:
        """The ids in the `subject` column, or in several columns that identify a subject together."""
        assert self.subject is not None
        parts = [self.ids(table.find(name), "subject", notes) for name in as_list(self.subject)]
        if len(parts) == 1:
            return parts[0]
        example, kind = distinct_columns(np.stack([part.codes.astype(np.int64) for part in parts]))
        labels = label_array(" / ".join(show(part.at(row)) for part in parts) for row in example)
        return Column(parts[0].name, kind, labels).keeping(np.all([part.filled[example] for part in parts], axis=0))

    def labelled(self, columns: Sequence[Column], where: Callable[[int, Ints], str]) -> Labelled:
        notes: list[str] = []
        gaps: frozenset[object] = frozenset()
        if self.spelling is not None:
            words = (word for column in columns for word in column.labels[np.isnan(column.numbers)])
            gaps = self.spelling.gap_keys.intersection(map(loose_key, words))
            columns, notes = self.spelling.ratings(columns, where)
        scale, codes = shared_scale(columns)
        if not (scale.declared or self.categories):
            notes += doubts_about_labels(scale, from_file=self.spelling is not None)
        return Labelled(scale, codes, notes, gaps)
