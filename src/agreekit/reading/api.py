"""The ways in: `read_study`, `read`, and what every analysis does with the data that it is given."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from agreekit._util.arrays import Ints
from agreekit._util.text import count, listing, show
from agreekit.data.labels import label_array
from agreekit.data.marks import as_marks
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.scale import Scale
from agreekit.data.study import Study
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.reading import study_file
from agreekit.reading.columns import Column
from agreekit.reading.design import Detector, Sheets
from agreekit.reading.design.account import notices_of
from agreekit.reading.design.reading import Expected
from agreekit.reading.formats.frames import as_array, is_array
from agreekit.reading.formats.paths import FoundFiles, files_of
from agreekit.reading.formats.series import column_of, labels_by_key
from agreekit.reading.layout import NO_OPTIONS, OPTIONS, Layout, ReadOptions
from agreekit.reading.lazy import files as lazy_files
from agreekit.reading.lazy.engine import INTO_MEMORY, as_lazy, run
from agreekit.reading.lazy.ratings import LazyRatings
from agreekit.reading.lazy.source import LazySource, LazyTable
from agreekit.reading.lazy.study import holds_measurements, lazy_study, needs_order, obstacle
from agreekit.reading.masks import all_labels, holds_masks, mask_ratings, mask_study
from agreekit.reading.objects import held, holds_marks
from agreekit.reading.shapes import conditions_of, study_of
from agreekit.reading.shapes.groups import column_and_rule
from agreekit.reading.shapes.keys import cluster_labels
from agreekit.reading.shapes.placing import ONLY_VARIABLE
from agreekit.reading.shapes.wide import from_array
from agreekit.reading.source import Source, collector_paused, is_paths
from agreekit.reading.table import require_cells
from agreekit.reading.texts import by_name
from agreekit.reading.words import suggests

__all__ = [
    "NOTHING_EXPECTED",
    "Expected",
    "as_masks",
    "as_ratings",
    "as_study",
    "from_objects",
    "from_table",
    "grouped_study",
    "masks_in",
    "read",
    "read_study",
    "source_of",
    "study_from",
]

Reduction = Callable[[LazyRatings], Ratings]

NOTHING_EXPECTED = Expected()
_IMAGE_SIDE = 32


def read_study(source: Any, **options: Unpack[ReadOptions]) -> Study:
    """Read every variable of a study.

    Args:
        source: A file, a list of files with one for each rater, a folder, "-" for standard input, or a table in memory.
            Or a study file, alone or in a list before the data that it is to read.
        options: How the table is laid out, where that is not plain. `inspect` shows what is found without them.

    Returns:
        A `Study`. `study.variables` has the names, and `study[name]` gives that variable's ratings.

    Example:
        >>> import agreekit as ak
        >>> sheet = {"size_rater1": [3, 5], "size_rater2": [3, 4], "cyst_rater1": [0, 1], "cyst_rater2": [0, 1]}
        >>> ak.read_study(sheet).variables
        ('size', 'cyst')
    """
    return study_from(source, NO_OPTIONS.adding(**options))


def read(source: Any, **options: Unpack[ReadOptions]) -> Ratings:
    """Read the ratings of one variable. It takes what `read_study` takes.

    Returns:
        `Ratings`, for any analysis. A study with several variables stops it, unless `only` names one.

    Example:
        >>> import agreekit as ak
        >>> ak.read(ak.EXAMPLE, raters="reader_[ab]").raters
        ('reader_a', 'reader_b')
    """
    labels = None if _names_a_column(options.get("cluster")) else options.pop("cluster", None)
    ratings: Ratings = read_study(source, **options).single()
    return ratings if labels is None else with_clusters(ratings, labels, source)


def _unrolled(data: Any) -> Any:
    """An iterator may give paths or rows, and only its items tell which."""
    return (list(data) or data) if isinstance(data, Iterator) else data


def source_of(data: Any, layout: Layout, scan_large: bool = False) -> Sheets:
    if isinstance(data, Source):
        return data
    if is_paths(data := _unrolled(data)):
        if holds_masks(files := files_of(data)):
            raise AgreementError(
                "These files are masks, which have no columns. For their agreement, use `mask_agreement()`."
            )
        if layout.lazy or (scan_large and layout.lazy is None and not layout.rename):
            if (found := lazy_files.scanned(files, layout)) is not None:
                return found
            if layout.lazy:
                raise AgreementError(
                    "`lazy` takes one Parquet file or folder, or one long table of UTF-8 text. Leave it out."
                )
        return Source.of_files(files)
    layout.allow_only("a table in memory", *(["unnest"] if isinstance(data, dict | list) else []))
    if (frame := as_lazy(data)) is None:
        return Source.of_table(data)
    if needs_order(layout) and not frame.implementation.is_polars():
        raise AgreementError(
            "The rows of a lazy table have no order to tell a first or last repeat by. Use `duplicates` with drop."
        )
    return Source.of_table(_collected(frame)) if layout.lazy is False else LazySource(LazyTable.of(frame))


def _collected(frame: Any) -> Any:
    import narwhals.stable.v2 as nw

    require_cells(run(frame.select(nw.len())).item() * len(frame.collect_schema()))
    return run(frame).to_native()


def study_from(data: Any, layout: Layout, expected: Expected = NOTHING_EXPECTED, scan_large: bool = False) -> Study:
    """A lazy table stays on its engine if its layout allows. With `scan_large`, so does a large file."""
    data, layout = study_file.opened(_unrolled(data), layout)
    data = files_of(data) if is_paths(data) else data
    if holds_masks(data):
        return mask_study(data, layout)
    layout.refuse("a table", "spacing")
    source = source_of(data, layout, scan_large)
    layout = layout.adding(emails=any("@" in str(name) for name in expected.raters) or None)
    reading = Detector(source, expected).settled(layout)
    notices = notices_of(reading, layout)
    save = partial(study_file.save, data if isinstance(data, FoundFiles) else None, reading.sheet, layout)
    if not isinstance(source, LazySource):
        with collector_paused():
            study = study_of(reading.sheet, notices, save)
    else:
        why = obstacle(reading.sheet)
        if why is None and isinstance(data, list) and not lazy_files.is_parquet(data[0]) and reading.shape != "long":
            why = "a row of totals at the end of wide text would pass for a subject"
        if layout.lazy and why is not None:
            raise AgreementError(f"This table cannot be reduced lazily: {why}.", INTO_MEMORY)
        if why is not None or (not layout.lazy and holds_measurements(reading.sheet)):
            return study_from(data, replace(layout, lazy=False), expected)
        study = lazy_study(source, reading.sheet, notices, save)
    study.read_with = reading.sheet.layout.as_options()
    study.by = layout.remembered.by if layout.remembered else ()
    return study


def grouped_study(data: Any, layout: Layout, by: Sequence[str], expected: Expected = NOTHING_EXPECTED) -> Study:
    """A study that can be split by these columns, which hold no ratings but may name the raters or the sessions."""
    data, layout = study_file.opened(_unrolled(data), layout)
    if not by:
        return study_from(data, layout, expected, scan_large=not expected.raters)
    layout = replace(layout, lazy=False)
    source = source_of(data, layout)
    conditions = {*map(str.casefold, conditions_of(sheet := source.sheet(layout)))}
    columns = [column_and_rule(name, sheet.table)[0] for name in by]
    columns = [name for name in columns if name.casefold() not in conditions and not suggests(name, "rater", "session")]
    groups = tuple(columns) if layout.remembered is None else ()
    return study_from(source, layout.adding(ignore=columns or None), replace(expected, groups=groups))


def as_study(data: Any, by: Sequence[str] = ()) -> Study:
    if not by and holds_marks(data):
        data = as_ratings(data)
    if isinstance(data, Ratings | LazyRatings):
        return Study({ONLY_VARIABLE: partial(_itself, data)})
    return data if isinstance(data, Study) else grouped_study(data, NO_OPTIONS, by) if by else read_study(data)


def as_masks(data: Any) -> Ratings:
    """With all their labels together."""
    if is_paths(data := _unrolled(data)):
        data = read_study(data)
    if not isinstance(data, Study | Ratings | LazyRatings):
        return mask_ratings(data, NO_OPTIONS)
    if (found := masks_in(data)) is None:
        raise AgreementError(
            "These ratings are no masks. Give a folder of images for each rater, or for a table use `table()`.",
            code="wrong-kind",
        )
    return found


def masks_in(data: Any) -> Ratings | None:
    """The same, or None if the data are anything else."""
    if isinstance(data, Study):
        return all_labels(data) or (masks_in(data.single()) if len(data) == 1 else None)
    if isinstance(data, Ratings):
        return data if data.scale.stated_kind == "masks" else None
    return mask_ratings(data, NO_OPTIONS) if holds_masks(data) else None


def _itself(ratings: Ratings | LazyRatings) -> Ratings | LazyRatings:
    return ratings


def from_table(
    table: Any, expected: Expected = NOTHING_EXPECTED, cluster: Any = None, **options: Any
) -> Ratings | LazyRatings:
    """One variable's ratings from a table in memory. `cluster` is a column, one label per row, or labels by id."""
    if isinstance(table, str | os.PathLike):
        raise AgreementError("This is a file name, not a table. Read the file first: agreekit.read(path).")
    column = cluster if _names_a_column(cluster) else None
    given = {name for name, value in (options | {"cluster": column}).items() if value is not None}
    ratings: Ratings | LazyRatings
    is_lazy = as_lazy(table) is not None
    # An engine may work for minutes in this process, and leave whole partitions for the collector.
    with nullcontext() if is_lazy else collector_paused():
        if is_array(table) and given <= {"raters_in_rows"}:
            if (array := as_array(table)).ndim == 3 and min(array.shape[1:]) >= _IMAGE_SIDE:
                raise AgreementError(
                    f"This array would be {array.shape[1]:,} raters of {array.shape[2]:,} features, and looks more "
                    "like a stack of masks. Give those to `mask_agreement()` as {rater: {subject: array}}. Give vector "
                    "ratings of this size as a long table, with `feature`.",
                    code="wrong-kind",
                )
            ratings = from_array(array.swapaxes(0, 1) if options.get("raters_in_rows") else array)
        else:
            layout = NO_OPTIONS.adding(cluster=column, lazy=is_lazy or None, **options)
            ratings = study_from(table, layout, expected).single()
        return ratings if cluster is column else with_clusters(ratings, cluster, table)


@collector_paused()
def from_objects(table: Any, convert: Callable[[Any], Any], cluster: Any = None, kind: str | None = None) -> Ratings:
    """Ratings from a table in memory whose cells are objects. Each label is what `convert` makes of a cell."""
    packed, options = held(table, convert)
    ratings = from_table(packed, cluster=cluster, **options)
    assert isinstance(ratings, Ratings)
    labels = label_array(cell.content for cell in ratings.scale.labels)
    return replace(ratings, scale=Scale(labels, stated_kind=kind), rivals=())


def as_ratings(
    data: Any, cluster: Any = None, reduce: Reduction | None = None, expected: Expected = NOTHING_EXPECTED
) -> Ratings:
    """`reduce` brings lazy ratings into memory; by default it keeps who gave which."""
    if isinstance(data, Study):
        data = data.single()
    if not isinstance(data, Ratings | LazyRatings):
        if holds_marks(data):
            return from_objects(data, as_marks, cluster)
        try:
            data, cluster = from_table(data, expected, cluster), None
        except AgreementError as error:
            if any(name in OPTIONS for remedy in error.notice.remedies for name in remedy.options):
                sentence = f"{error.notice.sentence} Give options to `read()` with the table, and pass on its result."
                error.notice = replace(error.notice, sentence=sentence)
            raise
    if isinstance(data, Ratings) and (conditions := data.conditions):
        raise AgreementError(
            f"The ratings were made under {count(len(conditions), 'condition')} ({listing(conditions)}), and this "
            "analysis does not pool them. For a row on each, use `table()`.",
            Remedy("To take one of them, keep its rows with", where=...),
            Remedy("Where the headers name the conditions, leave out the others' columns with", ignore=...),
            code="several-conditions",
        )
    if cluster is not None:
        data = with_clusters(data, cluster)
    ratings: Ratings = (
        (reduce(data) if reduce else data.reduced(by_rater=True)) if isinstance(data, LazyRatings) else data
    )
    return ratings


def _names_a_column(cluster: Any) -> bool:
    return isinstance(cluster, str | int | np.integer)


def with_clusters(ratings: Ratings | LazyRatings, clusters: Any, table: Any = None) -> Ratings:
    """With one label for each row of the input or each subject that has a rating, or with labels by subject id."""
    if _names_a_column(clusters):
        raise AgreementError("These ratings no longer have columns. Give `cluster` when you make or read them.")
    if isinstance(ratings, LazyRatings) or not ratings.identity.names_rows:
        raise AgreementError(
            "Cross tables and lazy tables have no rows to match labels to, so `cluster` must name a column when you "
            "make the ratings."
        )
    identity, rows = ratings.identity, ratings.stores[0].rows
    if (keyed := labels_by_key(clusters)) is not None:
        keys, column = keyed
        index = None
        if hasattr(table, "loc") and hasattr(clusters, "loc"):
            # pandas users expect a series to follow the index, unless its own is named after a column.
            is_by_column = clusters.index.name != table.index.name and clusters.index.name in table.columns
            index = [] if is_by_column else list(map(show, table.index.tolist()))
        column = column.take(_places_by_key(keys, column, identity, index, ratings.text_rows))
    else:
        column = column_of("cluster", clusters)
        if identity.kept is not None and len(column.codes) == len(identity.kept):
            column = column.take(identity.kept)
    if len(column.codes) != rows:
        raise AgreementError(
            f"There are {count(len(column.codes), 'cluster label')} for {count(rows, 'subject')}. Give one for each."
        )
    identity = replace(identity, clusters=cluster_labels(column))
    return replace(ratings, identity=identity, own_names={**ratings.own_names, "cluster": column.labels})


def _places_by_key(
    keys: Column, labels: Column, identity: Subjects, index: list[str] | None, hidden: Mapping[str, int]
) -> Ints:
    """Keys say which subject each label is for. Only the keys 0, 1, 2, ... may just number the input's rows."""
    texts = [show(keys.at(row)) for row in range(len(keys.codes))]
    places = {text: row for row, text in enumerate(texts)}
    ids, found = identity.ids if identity.subjects is None else identity.subjects, []
    named = by_name(places, hidden)
    if ids is not None and keys.is_distinct and all(show(own) in named for own in ids.tolist()):
        found.append([named[show(own)] for own in ids.tolist()])
    if index and identity.kept is not None and len(index) == len(identity.kept):
        if texts == index:
            found.append(np.flatnonzero(identity.kept).tolist())
        elif keys.is_distinct and places.keys() >= set(index):
            found.append([places[index[row]] for row in np.flatnonzero(identity.kept)])
    elif index is None and identity.kept is not None:
        numbers = list(map(str, range(len(identity.kept))))
        is_by_number = ids is None if identity.from_index else list(places) == numbers
        if is_by_number and set(places) == set(numbers):
            found.append([places[str(row)] for row in np.flatnonzero(identity.kept)])
    if found and not np.array_equal(labels.codes[found[0]], labels.codes[found[-1]]):
        raise AgreementError(
            "The keys of `cluster` match both the subjects' ids and the table's index, and the two give different "
            "clusters. To match by position, pass a list. To match by id, make the ids the table's index."
        )
    if not found:
        raise AgreementError(
            "The keys of `cluster` do not match the subjects' ids or the table's index. To match by position, pass "
            "a list."
        )
    return np.array(found[0])
