"""The columns that say whose rating of what a row holds."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from agreekit._util.arrays import Array, Ints
from agreekit._util.text import count, quote, show
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.reading.cells.ids import KEEP_CASE, together
from agreekit.reading.columns import Column
from agreekit.reading.layout import Names
from agreekit.reading.source import Sheet
from agreekit.reading.texts import unquoted


@dataclass(frozen=True)
class Keys:
    """Parallel columns. `lines` says where the user finds each row."""

    lines: Ints
    subject: Column | None = None
    rater: Column | None = None
    session: Column | None = None
    feature: Column | None = None
    cluster: Column | None = None
    # The subjects with letter case kept, where ignoring it has merged some.
    cased_subject: Column | None = None
    group: Column | None = None
    condition: Column | None = None
    # What the raters are nested in.
    parent: Column | None = None
    # Once the subject has been joined to the facets, the first of these is the subject alone.
    facets: tuple[Column, ...] = ()

    @classmethod
    def of(cls, sheet: Sheet, notices: list[Notice]) -> "Keys":
        table, layout = sheet.table, sheet.layout

        def ids(names: Names, what: str) -> Column | None:
            parts = [sheet.spelling.ids(column, what, notices) for column in table.select(names)]
            parts = list(map(sheet.spelling.as_labels, parts)) if what == "condition" else parts
            return together(parts) if parts else None

        subject = cased = None
        if layout.subject is not None:
            typed, before = table.select(layout.subject), len(notices)
            subject = together([sheet.spelling.ids(column, "subject", notices) for column in typed])
            if any(KEEP_CASE in notice.remedies for notice in notices[before:]):
                exact = replace(sheet.spelling, layout=replace(layout, keep_case=True))
                cased = together([exact.ids(column, "subject", []) for column in typed])
        elif table.index is not None and table.index.is_distinct and not layout.raters_in_rows:
            subject, hidden = unquoted(table.index, layout)
            notices += hidden
        roles = ("rater", "session", "feature", "cluster", "condition")
        others = {what: ids(layout.columns_of(what), what) for what in roles}
        for inner, _ in layout.nested:
            if inner != "rater" and (layout.rater is None or table.find(inner) is not table.find(layout.rater)):
                raise AgreementError(
                    f"`nested` says where the raters differ, as in rater=station, but {quote(inner)} is not the rater. "
                    "For ids that start again in each group, give both columns as `subject`."
                )
        others["parent"] = ids(tuple(outer for _, outer in layout.nested), "group")
        return cls(
            table.lines,
            subject,
            cased_subject=cased,
            group=sheet.groups_in(table) if sheet.groups_in else None,
            facets=tuple(sheet.spelling.ids(one, "facet", notices) for one in table.select(layout.columns_of("facet"))),
            **others,
        )

    @property
    def own_names(self) -> dict[str, Array]:
        roles = ("subject", "rater", "session", "feature", "cluster", "condition")
        return {role: column.labels for role in roles if (column := getattr(self, role)) is not None}

    def take(self, rows: Ints) -> "Keys":
        return self._each(lambda column: column.take(rows), self.lines[rows])

    def tiled(self, times: int) -> "Keys":
        return self._each(
            lambda column: replace(column, codes=np.tile(column.codes, times)), np.tile(self.lines, times)
        )

    def _each(self, change: Callable[[Column], Column], lines: Ints) -> "Keys":
        columns = {field.name: getattr(self, field.name) for field in fields(self)[1:-1]}
        changed = {name: column and change(column) for name, column in columns.items()}
        return Keys(lines, **changed, facets=tuple(map(change, self.facets)))


def cluster_labels(column: Column) -> np.ndarray:
    """Each subject's cluster, as text."""
    if not column.filled.all():
        lacking = count((~column.filled).sum(), "subject")
        raise AgreementError(f"The cluster is missing for {lacking}. Give each one, a cluster of its own if need be.")
    return np.array(names_of(column.labels))[column.codes]


def names_of(labels: np.ndarray) -> tuple[str, ...]:
    return tuple(map(show, labels.tolist()))
