"""The options that say how to read the input."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from agreekit.cli.options import INPUT, Signed, split
from agreekit.data.ratings import Ratings
from agreekit.reading.api import ratings_from, reading_options
from agreekit.reading.files import FileOptions, Source, load
from agreekit.reading.layout import Layout
from agreekit.reading.lazy import LazyRatings
from agreekit.reading.lazy_files import scan


@Parameter(name="*", group=INPUT)
@dataclass(kw_only=True)
class Input:
    raters: str | None = None
    """The raters, as names, positions or a glob: a,b,c or 'reader*'."""
    subject: str | None = None
    """The column of subject ids, or several that identify a subject together."""
    rater: str | None = None
    """In a long table, the column of raters."""
    rating: str | None = None
    """In a long table or one file per rater, the column of ratings."""
    feature: str | None = None
    """In a long table of vector ratings, the column of features."""
    cluster: str | None = None
    """The column that groups subjects which are not independent."""
    counts: bool = False
    """Columns are categories, and cells say how many raters chose them."""
    crosstab: bool = False
    """The file is two raters' cross table."""
    raters_in_rows: bool = False
    """Rows are raters and columns are subjects."""
    categories: Annotated[str | None, Signed] = None
    """The whole scale in order: low,mid,high."""
    missing: Annotated[list[str] | None, Signed] = None
    """More codes that mark a gap: 99,-1."""
    duplicates: str = "error"
    """For conflicting repeats of a rating: error, first, last or drop."""
    keep_case: bool = False
    """Treat labels and ids that differ in letter case as different."""
    separator: str | None = None
    """The character between the labels of a set."""
    sheet: str | None = None
    """The sheet of a workbook, or several with one per rater ('*' for all)."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether the file has a header, where that is not plain."""
    skip: int = 0
    """Rows to pass over at the top."""
    delimiter: str | None = None
    """The character between cells, or the word tab."""
    decimal: str | None = None
    """The decimal mark, a point or a comma."""
    encoding: str | None = None
    """The text encoding, if not UTF-8, UTF-16 or Windows-1252."""

    def settings(self) -> tuple[Layout, FileOptions]:
        given: dict[str, Any] = dict(vars(self))
        for name in ("raters", "subject", "categories", "sheet"):
            given[name] = split(given[name])
        given["missing"] = [code for codes in self.missing or [] for code in split(codes) or []]
        return reading_options(given)

    def source(self, files: tuple[str, ...]) -> Source:
        return load(files, *self.settings())

    def read_or_scan(self, files: tuple[str, ...], lazy: bool | None) -> Ratings | LazyRatings:
        return (None if lazy is False else scan(files, *self.settings(), insist=bool(lazy))) or self.read(files)

    def read(self, files: tuple[str, ...]) -> Ratings:
        return ratings_from(self.source(files))
