"""Gathered work as a long table, with a row for each task and rater and a column for each question."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.text import count, listing, quote, without_addresses
from agreekit.data.labels import Marks, label_array
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note
from agreekit.reading.columns import Column, object_column
from agreekit.reading.layout import Layout
from agreekit.reading.table import Table, require_cells
from agreekit.reading.tools.doubts import settle_questions, settle_unopened
from agreekit.reading.tools.joining import join
from agreekit.reading.tools.outlines import rasterise
from agreekit.reading.tools.work import Choices, Drawn, Work

_WORDS_OF_PROSE = 3


@dataclass(frozen=True)
class Export:
    """`models` are the raters whose answers are a model's predictions."""

    tool: str
    table: Table
    subject: str
    rater: str
    questions: tuple[str, ...]
    models: frozenset[str]


def export_of(work: Work, layout: Layout) -> Export:
    join(work, layout)
    settle_questions(work, layout)
    rasterise(work)
    settle_unopened(work, layout)
    entries, notices = work.entries, work.account()
    asked = list(dict.fromkeys(chain.from_iterable(entry.answers for entry in entries)))
    described = list(dict.fromkeys(chain.from_iterable(entry.about for entry in entries)))
    limits.require(len(asked), limits.VARIABLES, "variables", "Export fewer questions at a time.")
    require_cells(len(entries) * (len(asked) + len(described)))
    questions = [_question(name, work, notices) for name in asked]
    prose = [column.name for column in questions if _is_prose(column)]
    is_human = np.array([entry.rater not in work.models for entry in entries])
    for column in questions:
        if column.name not in prose and (gaps := int((is_human & ~column.filled).sum())):
            sentence = f"Read {count(gaps, 'empty answer')} to {quote(column.name)} as a gap."
            notices.append(note("empty-answers", sentence))
    if prose:
        notices.append(note("columns-aside", f"Set aside {listing(map(quote, prose))} (free text)."))
    rated = tuple(column.name for column in questions if column.name not in prose and column.filled.any())
    if not rated:
        found = "".join(f" {notice.sentence}" for notice in notices)
        raise AgreementError(f"The export ({work.tool}) has no answers that can be compared.{without_addresses(found)}")
    subject, rater = (_unlike(name, asked) for name in (work.subject, work.rater))
    columns = [
        object_column(subject, [entry.task for entry in entries]),
        object_column(rater, [entry.rater for entry in entries]),
        *questions,
    ]
    for name in described:
        if name not in (work.subject, work.rater):
            columns.append(object_column(_unlike(name, asked), [entry.about.get(name) for entry in entries]))
    files = object_column(_unlike("file", [*asked, *described]), [entry.file for entry in entries])
    if origins := (files.name,) if len(files.labels) > 1 else ():
        columns.append(files)
    table = Table(tuple(columns), np.array([entry.line for entry in entries]), notices=tuple(notices), origins=origins)
    return Export(work.tool, table, subject, rater, rated, frozenset(work.models))


def _unlike(name: str, taken: Iterable[str]) -> str:
    return f"task.{name}" if name in taken else name


def _question(name: str, work: Work, notices: list[Notice]) -> Column:
    cells = [entry.answers.get(name) for entry in work.entries]
    if Drawn in set(map(type, cells)):
        cells = [Drawn() if cell == [] else cell for cell in cells]
        if (
            set(map(type, cells)) - {Drawn, type(None)}
            or len({len(mark) >= 5 for cell in cells if cell for mark in cell}) > 1
        ):
            raise AgreementError(f"The question {quote(name)} has answers of different kinds. Export each apart.")
        return _of_marks(name, _with_omitted(name, cells, Drawn(), work, notices))
    if name in work.multiple or any(isinstance(cell, Choices) and len(set(cell)) > 1 for cell in cells):
        cells = _with_omitted(name, cells, Choices(), work, notices)
        sets = [cell if cell is None else frozenset(cell if isinstance(cell, Choices) else [cell]) for cell in cells]
        return object_column(name, sets)
    return object_column(name, [(cell[0] if cell else None) if isinstance(cell, Choices) else cell for cell in cells])


def _with_omitted(name: str, cells: list[Any], empty: Any, work: Work, notices: list[Notice]) -> list[Any]:
    """A file or a model that never answers the question was not asked it."""
    if not work.omits_empty:
        return cells
    askers = [entry.rater if entry.rater in work.models else (entry.file,) for entry in work.entries]
    asked = {asker for asker, cell in zip(askers, cells, strict=True) if cell is not None}
    filled = [empty if cell is None and asker in asked else cell for asker, cell in zip(askers, cells, strict=True)]
    if omitted := sum(cell is empty for cell in filled):
        meaning = "marking nothing" if isinstance(empty, Drawn) else "a set with no label"
        notices.append(note("empty-sets", f"Read {count(omitted, 'empty answer')} to {quote(name)} as {meaning}."))
    return filled


def _of_marks(name: str, cells: list[Drawn | None]) -> Column:
    places: dict[Marks, int] = defaultdict(lambda: len(places))
    codes = np.array([-1 if cell is None else places[Marks(sorted(cell))] for cell in cells])
    return Column(name, np.where(codes < 0, len(places), codes), label_array(places))


def _is_prose(column: Column) -> bool:
    """Comments are long and seldom the same twice."""
    texts = column.labels.tolist()
    if not texts or not all(isinstance(text, str) for text in texts) or 4 * len(texts) <= 3 * column.filled_count:
        return False
    return sum(len(text.split()) for text in texts) >= _WORDS_OF_PROSE * len(texts)
