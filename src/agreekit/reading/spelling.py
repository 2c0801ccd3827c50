"""What the cells of a file mean: which are gaps, and which spellings are one label or one id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from agreekit.arrays import Ints, distinct_values
from agreekit.data.labels import MISSING_WORDS, as_number, label_array, loose_key, tidy
from agreekit.errors import AgreementError
from agreekit.reading.columns import Column, translate
from agreekit.reading.numerals import respelled_numbers
from agreekit.text import listing, option, quote

_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|CALC!)")
_PADDED_NUMBER = re.compile(r"^(?:0+(\d+)(?:\.0+)?|(\d+)\.0+)$", re.MULTILINE)
_UNTIDY = re.compile(r"[^!-~\n]")
_FEW_LABELS = 100
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")


@dataclass(frozen=True)
class Spelling:
    missing: tuple[Any, ...] = ()
    categories: tuple[Any, ...] = ()
    keep_case: bool = False
    decimal: str | None = None
    separator: str | None = None
    semicolons: bool = False

    def key(self, label: Any) -> Any:
        """Equal for spellings of one label."""
        key = loose_key(label)
        if not isinstance(key, str):
            return tidy(label) if isinstance(label, str) and key in self._spelled_numbers else key
        return _FULL_STOP.sub("", tidy(label) if self.keep_case else key)

    @cached_property
    def _spelled_numbers(self) -> set[float]:
        """Numbers that are declared in two spellings, such as the codes 1.1 and 1.10, and so stay text."""
        times = Counter(map(loose_key, self.categories))
        return {key for key, found in times.items() if found > 1 and isinstance(key, float)}

    @cached_property
    def _declared(self) -> dict[Any, Any]:
        declared = {self.key(label): label for label in self.categories}
        if len(declared) < len(set(self.categories)):
            raise AgreementError(
                f"{option('categories')} lists labels that a file's reader takes for the same one. If they differ in "
                f"letter case, add {option('keep_case', True)}."
            )
        return declared

    @cached_property
    def gap_keys(self) -> frozenset[Any]:
        gaps = MISSING_WORDS | {loose_key(label) for label in self.missing}
        return gaps - {loose_key(label) for label in self.categories}

    def blanked(self, column: Column) -> Column:
        """The column with its missing-value codes as gaps."""
        numeric_gaps = [key for key in self.gap_keys if not isinstance(key, str)]
        gap = np.isin(column.numbers, numeric_gaps)
        if column.scale is not None and column.scale.values is not None:
            gap |= np.isin(column.scale.values, numeric_gaps)
        words = np.flatnonzero(np.isnan(column.numbers))
        gap[words] |= np.array([loose_key(label) in self.gap_keys for label in column.labels[words]], dtype=bool)
        return column.keeping(~gap)

    def ids(self, column: Column, what: str) -> tuple[Column, list[str]]:
        """Subject, rater or cluster ids with one spelling each. They stay text: 1.10 is not 1.1."""
        if column.labels.dtype != object:
            return column, []
        # There may be a million ids, so they are worked on as one text.
        typed = column.labels.tolist()
        joined = "\n".join(map(str, typed))
        if joined.count("\n") >= len(typed) or _UNTIDY.search(joined):
            joined = "\n".join(tidy(str(label)) for label in typed)
        texts, folded = joined.split("\n"), joined.casefold()
        keys = _PADDED_NUMBER.sub(r"\1\2", joined if self.keep_case else folded).split("\n")
        has_gaps = not MISSING_WORDS.isdisjoint(folded.split("\n"))
        if not typed or (not has_gaps and len(set(keys)) == len(keys)):
            return replace(column, labels=label_array(texts[: len(typed)])), []
        first: dict[str, str] = {}
        labels = [
            None if text.casefold() in MISSING_WORDS else first.setdefault(key, text)
            for key, text in zip(keys, texts, strict=True)
        ]
        merged = [
            f"{quote(text)} as {quote(label)}"
            for text, label in zip(texts, labels, strict=True)
            if label not in (None, text)
        ]
        notes = [f"Read {what} {listing(dict.fromkeys(merged))}.{self._how_to_keep_case()}"] if merged else []
        return column.relabelled(labels), notes

    def ratings(self, columns: Sequence[Column], where: Callable[[int, Ints], str]) -> tuple[list[Column], list[str]]:
        """Columns of ratings with one spelling per label. `where(column number, rows)` describes cells."""
        columns = [self.blanked(column) for column in columns]
        if self.separator is not None:
            return self._label_sets(columns)
        uses: Counter[str] = Counter()
        for column in columns:
            if column.scale is None and column.labels.dtype == object:
                uses.update(
                    {
                        text: used
                        for text, used in zip(column.labels, column.uses.tolist(), strict=True)
                        if isinstance(text, str)
                    }
                )
        labels, notes = self._one_spelling(uses, respelled_numbers(uses, self.decimal, self.semicolons))
        columns = [_respelled(column, labels) for column in columns]
        self._refuse_stray_words(columns, where)
        return columns, notes

    def _one_spelling(self, uses: Counter[str], numbers: dict[str, float]) -> tuple[dict[str, Any], list[str]]:
        labels: dict[str, Any] = {}
        spellings = defaultdict(list)
        for text in uses:
            number = numbers[text] if text in numbers else as_number(text)
            if (
                number is None
                or self._spelled_numbers
                or (self.categories and self.key(text) in self._declared and text in numbers)
            ):
                spellings[self.key(text)].append(text)
            else:
                labels[text] = None if number in self.gap_keys else number
        merged = []
        decimals = defaultdict(list)
        for text, label in labels.items() if len(labels) <= _FEW_LABELS else ():
            if label is not None and label % 1:
                decimals[label].append(text.strip())
        twins = [" and ".join(map(quote, sorted(set(texts)))) for texts in decimals.values() if len(set(texts)) > 1]
        notes = (
            [f"Read {listing(twins)} as one number. If they are different codes, list both in {option('categories')}."]
            if twins
            else []
        )
        for key, texts in spellings.items():
            label = self._declared.get(key) or tidy(min(texts, key=lambda text: (-uses[text], text)))
            labels.update(dict.fromkeys(texts, label))
            if len(texts) > 1:
                merged += [f"{quote(text)} as {quote(label)}" for text in texts if text != label]
        return labels, notes + [f"Read {listing(merged)}.{self._how_to_keep_case()}"] * bool(merged)

    def _how_to_keep_case(self) -> str:
        return "" if self.keep_case else f" If letter case matters, add {option('keep_case', True)}."

    def _label_sets(self, columns: list[Column]) -> tuple[list[Column], list[str]]:
        def members(label: Any) -> list[str]:
            return [part.strip() for part in str(label).split(self.separator) if part.strip()]

        uses = Counter(part for column in columns for label in column.labels for part in members(label))
        labels, notes = self._one_spelling(uses, {})
        sets = [[frozenset(labels[part] for part in members(label)) for label in column.labels] for column in columns]
        return [column.relabelled(found) for column, found in zip(columns, sets, strict=True)], notes

    def _refuse_stray_words(self, columns: list[Column], where: Callable[[int, Ints], str]) -> None:
        numeric = sum(int(column.uses[np.isfinite(column.numbers)].sum()) for column in columns)
        mostly_numbers = 2 * numeric > sum(int(column.uses.sum()) for column in columns)
        for place, column in enumerate(columns):
            for code in np.flatnonzero(np.isnan(column.numbers)) if column.scale is None else ():
                word = column.labels[code]
                if self.key(word) not in self._declared and (mostly_numbers or _SPREADSHEET_ERROR.fullmatch(str(word))):
                    raise AgreementError(
                        f"{quote(word)} in {where(place, np.flatnonzero(column.codes == code))} is not a "
                        f"{'number like the other ratings' if mostly_numbers else 'rating'}. Correct it, make it a gap "
                        f"with {option('missing', [word])}, or list it with the other labels in {option('categories')}."
                    )


def _respelled(column: Column, labels: dict[str, Any]) -> Column:
    if column.scale is not None or column.labels.dtype != object:
        return column
    found = [labels.get(label, label) for label in column.labels]
    if not all(type(label) is float for label in found):
        return column.relabelled(found)
    values, new_codes = distinct_values(np.array(found, dtype=float))
    return Column(column.name, translate(column.codes, new_codes, len(values)), values)
