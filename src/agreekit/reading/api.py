"""`Ratings` and `read`: the ways in."""

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from typing import Any

from agreekit.data.ratings import Ratings
from agreekit.data.scale import declared_scale
from agreekit.errors import AgreementError
from agreekit.reading.counts import from_counts
from agreekit.reading.crosstab import from_crosstab
from agreekit.reading.engine import as_lazy
from agreekit.reading.files import FileOptions, Source, load
from agreekit.reading.formats.frames import as_array, as_table, column_of, is_array
from agreekit.reading.formats.paths import Paths
from agreekit.reading.layout import Layout
from agreekit.reading.lazy import LazyRatings, LazyTable
from agreekit.reading.lazy_long import LazyLong
from agreekit.reading.lazy_wide import LazyWide
from agreekit.reading.long import from_long
from agreekit.reading.records import cluster_labels
from agreekit.reading.spelling import Spelling
from agreekit.reading.table import ColumnName, ColumnNames
from agreekit.reading.wide import from_array, from_wide
from agreekit.text import count, option, quote

Reduction = Callable[[LazyRatings], Ratings]


def _of(ratings: Ratings) -> Ratings:
    return ratings.without_empty_rows()


def wide_ratings(
    table: Any,
    *,
    raters: ColumnNames | None = None,
    subject: ColumnNames | None = None,
    cluster: Any = None,
    duplicates: str = "error",
    raters_in_rows: bool = False,
) -> Ratings | LazyRatings:
    """A row per subject and a column per rater. `cluster` is a column, or one label per row."""
    column = cluster if _names_a_column(cluster) else None
    layout = Layout(
        raters=raters, subject=subject, cluster=column, duplicates=duplicates, raters_in_rows=raters_in_rows
    )
    if (lazy := as_lazy(table)) is not None:
        if cluster is not column:
            raise AgreementError(f"The rows of a lazy table have no order, so {option('cluster')} must name a column.")
        return LazyWide(LazyTable.of(lazy), layout)
    if hasattr(cluster, "loc") and hasattr(table, "loc") and not cluster.index.equals(table.index):
        # pandas users expect a series to follow its index, for example after sorting.
        if not (cluster.index.is_unique and table.index.isin(cluster.index).all()):
            raise AgreementError(
                "The clusters' index does not match the table's. To match by position, pass them as a list."
            )
        cluster = cluster.loc[table.index]
    if is_array(table) and raters is None and subject is None and column is None:
        array = as_array(table)
        ratings = _of(from_array(array.swapaxes(0, 1) if raters_in_rows else array))
    else:
        ratings = _of(from_wide(as_table(table, "rater"), layout))
    return ratings if cluster is column else with_clusters(ratings, cluster)


def long_ratings(
    table: Any,
    *,
    subject: ColumnNames,
    rater: ColumnName,
    rating: ColumnName,
    feature: ColumnName | None = None,
    cluster: ColumnName | None = None,
    duplicates: str = "error",
    raters: ColumnNames | None = None,
) -> Ratings | LazyRatings:
    """A row per rating. `raters` keeps only the raters with these names or glob patterns."""
    layout = Layout(
        subject=subject,
        rater=rater,
        rating=rating,
        feature=feature,
        cluster=cluster,
        duplicates=duplicates,
        raters=raters,
    )
    if (lazy := as_lazy(table)) is not None:
        return LazyLong(LazyTable.of(lazy), layout)
    return _of(from_long(as_table(table), layout))


def counted_ratings(table: Any, *, subject: ColumnNames | None = None, cluster: ColumnName | None = None) -> Ratings:
    """A row per subject and a column per category, holding how many raters chose it."""
    return _of(from_counts(as_table(table), Layout(subject=subject, cluster=cluster)))


def crossed_ratings(table: Any) -> Ratings:
    """How many subjects got each label from one rater (rows) and each from the other (columns)."""
    return _of(from_crosstab(as_table(table), Layout()))


def with_clusters(ratings: Ratings, clusters: Any) -> Ratings:
    """With one cluster label for each row of the input, or for each subject that has a rating."""
    if _names_a_column(clusters):
        raise AgreementError(
            f"These ratings no longer have columns. Give {option('cluster', clusters)} when you make or read them."
        )
    column, kept, rows = column_of("cluster", clusters), ratings.identity.kept, ratings.stores[0].rows
    if kept is not None and len(column.codes) == len(kept):
        column = column.take(kept)
    if not ratings.identity.names_rows:
        raise AgreementError(
            f"Cross tables and lazy tables have no rows to match labels to. Name a {option('cluster')} column "
            "when you make the ratings."
        )
    if len(column.codes) != rows:
        raise AgreementError(
            f"There are {count(len(column.codes), 'cluster label')} for {count(rows, 'subject')}. Give one for each."
        )
    return replace(ratings, identity=replace(ratings.identity, clusters=cluster_labels(column)))


def _names_a_column(cluster: Any) -> bool:
    return isinstance(cluster, str | int)


def as_ratings(data: Any, cluster: Any = None, reduce: Reduction | None = None) -> Ratings:
    """`reduce` brings lazy ratings into memory; by default it keeps who gave which."""
    if not isinstance(data, Ratings | LazyRatings):
        try:
            data, cluster = wide_ratings(data, cluster=cluster), None
        except AgreementError as error:
            if option("raters")[:-3] in str(error):
                error.notice = replace(
                    error.notice,
                    sentence=f"{error} Give such options to Ratings.from_wide or Ratings.from_long, and pass on the "
                    "result.",
                )
            raise
    if isinstance(data, LazyRatings):
        data = _of(reduce(data) if reduce else data.reduced(by_rater=True))
    ratings: Ratings = data
    return ratings if cluster is None else with_clusters(ratings, cluster)


def read(
    paths: Paths,
    *,
    raters: ColumnNames | None = None,
    subject: ColumnNames | None = None,
    rater: ColumnName | None = None,
    rating: ColumnName | None = None,
    feature: ColumnName | None = None,
    cluster: ColumnName | None = None,
    duplicates: str = "error",
    counts: bool = False,
    crosstab: bool = False,
    raters_in_rows: bool = False,
    categories: Iterable[Any] | None = None,
    missing: Any = None,
    keep_case: bool = False,
    decimal: str | None = None,
    separator: str | None = None,
    sheet: ColumnNames | None = None,
    header: bool | None = None,
    skip: int = 0,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> Ratings:
    """Read ratings from a file, from one file per rater, or from "-" for standard input. See docs/input.md."""
    given = dict(locals())
    del given["paths"]
    return ratings_from(load(paths, *reading_options(given)))


def reading_options(given: dict[str, Any]) -> tuple[Layout, FileOptions]:
    """Sort the keywords of `read` by the stage that uses them."""

    def those_of(kind: type[Any]) -> dict[str, Any]:
        return {field.name: given[field.name] for field in fields(kind) if given.get(field.name) is not None}

    spelling = those_of(Spelling)
    if spelling.get("decimal", ".") not in (".", ","):
        raise AgreementError(f"{option('decimal')} is a point or a comma, not {quote(spelling['decimal'])}.")
    if spelling.get("separator") == "":
        raise AgreementError(f"{option('separator')} needs the character that stands between the labels of a set.")
    if "categories" in spelling:
        spelling["categories"] = tuple(declared_scale(spelling["categories"]).labels)
    missing = spelling.get("missing", ())
    spelling["missing"] = (missing,) if isinstance(missing, str | int | float) else tuple(missing)
    return Layout(**those_of(Layout), spelling=Spelling(**spelling)), FileOptions(**those_of(FileOptions))


def ratings_from(source: Source) -> Ratings:
    return _of(replace(source.coded(), sources=source.files)).on_scale(source.layout.categories)
