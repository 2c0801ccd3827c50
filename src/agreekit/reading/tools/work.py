"""What each rater answered on each task, gathered from an export, with an account of all that was left out."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from agreekit._util.text import count, listing, quote, show
from agreekit.data.labels import Seconds
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note, warning
from agreekit.reading.texts import is_hidden
from agreekit.reading.values import EXACT_IN_FLOAT

Mark = tuple[Any, ...]
_NAMED_TASKS = 6
# The field that says, with yes or no, whether a rater marked anything in a task that may never have been opened.
MARKED = "marked"


class Choices(tuple[Any, ...]):
    """The options that were picked. Only the whole export tells whether the question allows several."""

    __slots__ = ()


class Drawn(list[Mark]):
    """The spans or boxes of one answer, while they are being gathered. An (outline, label) awaits `rasterise`."""

    __slots__ = ()


@dataclass(slots=True)
class Entry:
    """One rater's work on one task. `about` has the task's own fields, by which it can be grouped or filtered."""

    task: Any
    rater: Any
    answers: dict[str, Any]
    about: Mapping[str, Any]
    file: str
    line: int


@dataclass
class Work:
    """`subject` and `rater` name the two key columns, in the tool's own words."""

    tool: str
    subject: str
    rater: str
    # Whether the tool writes nothing at all where a rater picked no option or marked nothing.
    omits_empty: bool = True
    # Whether places on an image are percentages of its size.
    in_percent: bool = False
    entries: list[Entry] = field(default_factory=list)
    models: set[str] = field(default_factory=set)
    # The questions that are known to allow several options.
    multiple: set[str] = field(default_factory=set)
    notices: list[Notice] = field(default_factory=list)
    # The fields that hold what was rated, by which files can be joined, and those that may be answers instead.
    data: dict[str, None] = field(default_factory=dict)
    unsure: list[str] = field(default_factory=list)
    # The tasks whose id stands for different things in different places.
    clashes: list[Any] = field(default_factory=list)
    # For each task, every width and height that its image is said to have.
    sizes: dict[Any, set[tuple[int, int]]] = field(default_factory=lambda: defaultdict(set))
    file: str = ""
    line: int = 0
    _padded: list[str] = field(default_factory=list)
    _aside: Counter[str] = field(default_factory=Counter)
    _faults: dict[tuple[str, str], list[Any]] = field(default_factory=lambda: defaultdict(list))

    def add(self, task: Any, rater: Any, answers: dict[str, Any], about: Mapping[str, Any]) -> None:
        if not all(_is_id(key) for key in (task, rater)):
            self.fault("record", "without a task id or a rater", task)
        else:
            self.entries.append(Entry(task, show(rater), answers, about, self.file, self.line))

    def set_aside(self, noun: str) -> None:
        """For what the tool itself marks as no rating."""
        self._aside[noun] += 1

    def fault(self, noun: str, why: str, task: Any) -> None:
        self._faults[noun, why].append(self._place(task, is_of_record=noun.endswith("record")))

    def _place(self, task: Any, is_of_record: bool = False) -> str:
        """Where the user finds it. A name that hides a text is in no file."""
        places = [f"task {quote(task)}"] if _is_id(task) and not is_hidden(task) else []
        if not places or is_of_record:
            places.append(f"record {self.line} of {quote(self.file)}" if self.file else f"record {self.line}")
        return " in ".join(places)

    @contextmanager
    def record(self, task: Any) -> Iterator[None]:
        """A record that is not built as the tool builds them is named, and the others are still read."""
        try:
            yield
        except AgreementError:
            raise
        except (KeyError, TypeError, AttributeError, ValueError, IndexError, OverflowError):
            self.fault("broken record", "", task)

    def span(self, task: Any, start: Any, end: Any, label: Any, length: float = math.inf) -> list[Mark]:
        """The span, or nothing if it is faulty."""
        if not _are_places(start, end) or type(label) not in (str, int):
            self.fault("span", "without a start, an end or a label", task)
        elif not start < end:
            self.fault("span", "with an end that is not after the start", task)
        elif start < 0 or end > length:
            self.fault("span", "outside the text", task)
        else:
            return [(start, end, str(label))]
        return []

    def span_in(self, text: Any, task: Any, start: Any, end: Any, label: Any) -> list[Mark]:
        """As `span`, where the export may have the text."""
        found = self.span(task, start, end, label, text_length(text))
        if found and isinstance(text, str):
            self.check_edges(task, text[int(start) : int(end)])
        return found

    def check_edges(self, task: Any, covered: Any) -> None:
        if isinstance(covered, str) and covered != covered.strip():
            self._padded.append(self._place(task))

    def times(self, task: Any, start: Any, end: Any, label: Any) -> list[Mark]:
        return [(Seconds(start), Seconds(end), mark[-1]) for mark in self.span(task, start, end, label)]

    def sized(self, task: Any, width: Any, height: Any) -> None:
        if _are_places(width, height) and min(width, height) >= 1:
            self.sizes[task].add((round(width), round(height)))

    def box(self, task: Any, left: Any, top: Any, width: Any, height: Any, label: Any) -> list[Mark]:
        """The box, or nothing if it is faulty."""
        if not _are_places(left, top, width, height) or type(label) not in (str, int):
            self.fault("box", "without a place, a size or a label", task)
        elif left + width <= left or top + height <= top:
            self.fault("box", "with no area", task)
        else:
            return [(left, top, left + width, top + height, str(label))]
        return []

    def account(self) -> list[Notice]:
        found = list(self.notices)
        if self._aside:
            kinds = (_counted(times, noun) for noun, times in self._aside.items())
            found.append(note("work-set-aside", f"Set aside {listing(kinds, most=20)}."))
        if tasks := list(dict.fromkeys(self._padded)):
            sentence = (
                f"There is white space at an edge of {count(len(self._padded), 'span')}: "
                f"{listing(tasks[:_NAMED_TASKS], len(tasks))}. Such a span does "
                "not match the same words without it exactly. Trim the spans, or accept an overlap below 1."
            )
            found.append(note("spans-with-spaces", sentence))
        for (noun, why), tasks in self._faults.items():
            places = list(dict.fromkeys(tasks))
            what = f"{_counted(len(tasks), noun)} {why}".strip()
            found.append(warning("faulty-work", f"Left out {what}: {listing(places[:_NAMED_TASKS], len(places))}."))
        return found


def _is_id(key: Any) -> bool:
    return bool(key.strip()) if isinstance(key, str) else isinstance(key, int | float) and abs(key) < 1e300


def _are_places(*values: Any) -> bool:
    return all(type(value) in (int, float) and abs(value) < EXACT_IN_FLOAT for value in values)


def _counted(times: int, noun: str) -> str:
    return count(times, noun, f"{noun}es" if noun.endswith("x") else None)


def text_length(text: Any) -> float:
    """Tools that run in a browser may count an emoji as two characters, so this is the longer of the two counts."""
    if not isinstance(text, str):
        return math.inf
    return len(text) if text.isascii() else _units(text)


# Each span of a long text asks again.
@lru_cache(maxsize=1)
def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def plain_fields(record: Mapping[str, Any], *nested: str) -> dict[str, Any]:
    """The fields that hold one value, and by their dotted paths those of the `nested` fields."""
    found = {name: value for name, value in record.items() if not isinstance(value, dict | list)}
    for outer in nested:
        if isinstance(inner := record.get(outer), dict):
            found |= {f"{outer}.{name}": value for name, value in plain_fields(inner).items()}
    return found


def unpacked(cell: Any) -> Any:
    """A list or a record that a flat file holds as text, and any other cell as it is."""
    if isinstance(cell, str) and cell[:1] + cell[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell
