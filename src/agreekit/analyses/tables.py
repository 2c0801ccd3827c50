"""Results that are made of tables."""

import csv
import io
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from agreekit.data.labels import as_number
from agreekit.errors import AgreementError
from agreekit.inference.result import Printed
from agreekit.text import aligned, strict_json, unknown

if TYPE_CHECKING:
    from polars import DataFrame


def frame(columns: Mapping[str, Any]) -> "DataFrame":
    import polars as pl

    return pl.DataFrame(dict(columns))


def frame_of_rows(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> "DataFrame":
    return frame({name: [row[place] for row in rows] for place, name in enumerate(header)})


def as_text(table: "DataFrame", most: int | None = None) -> str:
    shown = table if most is None else table.head(most)
    rest = f"\n... and {len(table) - len(shown):,} more" if len(shown) < len(table) else ""
    return aligned(table.columns, shown.rows()) + rest


class Tabled(Printed):
    @property
    @abstractmethod
    def tables(self) -> Mapping[str, "DataFrame"]: ...

    def facts(self) -> dict[str, Any]:
        """What `to_dict` holds beside the tables and the notes."""
        return {}

    def table(self, name: str | None = None) -> "DataFrame":
        """One of `tables`; by default the first that has rows."""
        if name is None:
            return next((table for table in self.tables.values() if len(table)), next(iter(self.tables.values())))
        if name not in self.tables:
            raise AgreementError(unknown("table", name, self.tables))
        return self.tables[name]

    def to_dict(self) -> dict[str, Any]:
        tables = {name: table.to_dicts() for name, table in self.tables.items()}
        described: dict[str, Any] = strict_json(self.facts() | tables | {"notes": self.notes})
        return described

    def to_csv(self, name: str | None = None) -> str:
        """One table as CSV that is safe to open in a spreadsheet."""
        table, text = self.table(name), io.StringIO()
        # With every text in quotes, a spreadsheet that splits on semicolons cannot start a formula in mid-cell.
        writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([_inert(cell) for cell in strict_json(row)] for row in [table.columns, *table.rows()])
        return text.getvalue()


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@") and as_number(cell) is None
    return f"'{cell}" if is_formula else cell
