"""Which columns of a wide table are raters. What is plainly something else is set aside; what is unclear stops."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agreekit.errors import AgreementError
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.likeness import SAMPLED_LABELS, fits_in, shared_share
from agreekit.reading.names import family, suggests
from agreekit.reading.numerals import QUANTITY
from agreekit.reading.other_shapes import refuse_counts, refuse_frequency_list, refuse_long_table
from agreekit.text import listing, option, quote

_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|\d\d?[ -][^\W\d]{3,9}\.?[ -]\d{2,4}"
    r"|[^\W\d]{3,9}\.? \d\d?,? \d{4}|\d\d?:\d\d(:\d\d)?)([T ].*)?\s*"
)
_SHORTEST_COUNTER = 6
_SHORTEST_SERIES = 10


@dataclass(frozen=True)
class Roles:
    """`rest` may be raters. `aside` says what each other column is."""

    rest: list[Column]
    subject: Column | None
    aside: list[tuple[Column, str]]

    def notes(self) -> list[str]:
        # A nameless empty column is only a trailing separator.
        shown = [
            f"{quote(column.name)} ({why})"
            for column, why in self.aside
            if why != "empty" or family(column.name) is not None
        ]
        return [f"Set aside {listing(shown, most=10)}."] if shown else []


def plain_roles(columns: Sequence[Column]) -> Roles:
    """Find the columns that are plainly not ratings, and the one among them that best identifies the subjects."""
    kin = _kin(columns)
    aside = [(column, why) for column in columns if (why := _by_itself(column, id(column) in kin))]
    rest = other_columns(columns, [column for column, _ in aside])
    for column in list(rest):
        if id(column) not in kin or suggests(column.name, "remark"):
            why = _beside_others(column, other_columns(rest, [column]))
            if why:
                aside.append((column, why))
                rest = other_columns(rest, [column])
    ids = [column for column, why in aside if why == "ids"]
    subject = max(ids, key=lambda column: (suggests(column.name, "id"), suggests(column.name, "subject")), default=None)
    return Roles(rest, subject, aside)


def _kin(columns: Sequence[Column]) -> set[int]:
    """The columns whose names run in a series, as raters' do."""
    families = [family(column.name) for column in columns]
    sizes = Counter(families)
    return {id(column) for column, name in zip(columns, families, strict=True) if name is not None and sizes[name] > 1}


def _by_itself(column: Column, has_kin: bool) -> str | None:
    if not column.uses.any():
        return "empty"
    if column.labels.dtype == object and not (has_kin and not column.is_distinct) and _holds_dates(column):
        return "dates or times"
    if not column.is_distinct:
        return None
    if suggests(column.name, "row number") and _rises(column):
        return "row numbers"
    if suggests(column.name, "id") or (
        suggests(column.name, "subject")
        and _rises(column)
        and (_counts_rows(column) or len(column.labels) >= _SHORTEST_COUNTER)
    ):
        return "ids"
    return None


def _holds_dates(column: Column) -> bool:
    labels = column.labels[:SAMPLED_LABELS]
    dates = sum(
        isinstance(label, datetime.date | datetime.time | datetime.timedelta) or bool(_DATE.fullmatch(str(label)))
        for label in labels
    )
    return dates >= 0.8 * len(labels)


def _rises(column: Column) -> bool:
    if (column.numbers[:100] % 1).any():
        return False
    values = column.values()[column.filled]
    return bool((values % 1 == 0).all() and (np.diff(values) > 0).all())


def _counts_rows(column: Column) -> bool:
    return bool((np.diff(column.values()[column.filled]) == 1).all())


def _beside_others(column: Column, others: list[Column]) -> str | None:
    if not others:
        return None
    filled = int(column.uses.sum())
    if column.is_numeric:
        if not column.is_distinct or (column.numbers != np.floor(column.numbers)).any():
            return None
        shared = shared_share(column, others)
        # One judge's ranks may count the rows too, but then the others use the same numbers, once each.
        if (
            filled >= _SHORTEST_COUNTER
            and _counts_rows(column)
            and not (shared == 1 and all(other.is_distinct for other in others))
        ):
            return "ids"
        in_series = filled >= _SHORTEST_SERIES and (_rises(column) or np.ptp(column.numbers) == filled - 1)
        if in_series and shared < 0.5 and not any(other.is_distinct for other in others):
            return "ids"
        return "ids" if suggests(column.name, "subject") and not fits_in(column, others) else None
    if shared_share(column, others) >= 0.2 or all(QUANTITY.fullmatch(str(label)) for label in column.labels[:20]):
        return None
    if suggests(column.name, "remark"):
        return "comments"
    wordy = np.mean([len(str(label)) for label in column.labels[:SAMPLED_LABELS]]) > 25
    if column.is_distinct and filled >= 3 and not wordy and 2 * filled > len(column.codes):
        return "ids"
    if wordy and 2 * len(column.labels) > filled:
        return "free text"
    if column.is_distinct and suggests(column.name, "subject"):
        return "ids"
    return "the same text throughout" if len(column.labels) == 1 and len(others) > 1 else None


def confirm_raters(columns: Sequence[Column]) -> None:
    """Stop unless every one of these columns looks like a rater on a common scale."""
    families = {family(column.name) for column in columns}
    series = next(iter(families)) if len(families) == 1 and len(columns) > 1 else None
    if series is None or not suggests(series, "kind of rater"):
        refuse_counts(columns)
    if series is not None and len(columns) > 3 and suggests(series, "subject"):
        raise transposed_error(f"The columns are called {listing((column.name for column in columns), most=3)}")
    if series is not None and len({column.is_numeric for column in columns}) == 1:
        return
    refuse_frequency_list(columns)
    refuse_long_table(columns, _kin(columns))
    _refuse_several_series(columns)
    doubtful = [(column, why) for column in columns if (why := _doubt(column, columns))]
    if not doubtful:
        return
    first = doubtful[0][0]
    likely = [column.name for column in other_columns(columns, [column for column, _ in doubtful])]
    message = (
        "It is not clear which columns are raters: "
        f"{listing(f'{quote(column.name)} {why}' for column, why in doubtful)}. Name the raters with "
        f"{option('raters', likely if 1 < len(likely) <= 12 else None)}."
    )
    if suggests(first.name, "id", "subject"):
        message += (
            f" If equal ids are one subject, add {option('subject', first.name)}; if they are a group of subjects, "
            f"{option('cluster', first.name)}."
        )
    if len(columns) > 2:
        message += f" If each row is one rating, give {option('subject')}, {option('rater')} and {option('rating')}."
    raise AgreementError(message)


def transposed_error(finding: str) -> AgreementError:
    return AgreementError(
        f"{finding}, so the rows seem to be the raters. Add {option('raters_in_rows', True)}, or, if each column is a "
        f"rater after all, name them with {option('raters')}."
    )


def _refuse_several_series(columns: Sequence[Column]) -> None:
    """size1, size2, shape1, shape2 are two questions, each with two raters."""
    series: dict[str | None, list[str]] = {}
    for column in columns:
        series.setdefault(family(column.name), []).append(column.name)
    several = {stem: names for stem, names in series.items() if stem is not None and len(names) > 1}
    if len(several) > 1 and not all(suggests(stem, "kind of rater") for stem in several):
        raise AgreementError(
            f"The columns come in several series ({listing(names[0] for names in several.values())}), which may "
            "rate different things. Name the raters of one, as in "
            f"{option('raters', next(iter(several.values()))[:12])}, or of all with {option('raters', '*')}."
        )


def _doubt(column: Column, columns: Sequence[Column]) -> str | None:
    others = other_columns(columns[:51], [column])
    if suggests(column.name, "id"):
        return "looks like an id but repeats"
    if suggests(column.name, "covariate"):
        return "seems to describe the subject"
    if suggests(column.name, "summary"):
        return "seems to sum up the other columns"
    if suggests(column.name, "subject") and len(others) > 1 and (len(_kin(others)) == len(others) or _cycles(column)):
        return "seems to number the subjects"
    if len(others) < 2:
        words_beside_numbers = others and others[0].is_numeric and np.isnan(column.numbers).all()
        return "holds text beside numbers" if words_beside_numbers else None
    if not column.is_numeric:
        return None if fits_in(column, others) else "has labels that no other column has"
    # With the column itself among them, one odd column of three cannot shift the usual range.
    if not fits_in(
        column, [*others, column] if len(others) % 2 == 0 and all(other.is_numeric for other in others) else others
    ):
        return "has numbers in another range"
    if column.is_distinct and len(column.labels) > 2 and _rises(column):
        telling = len(column.labels) >= _SHORTEST_SERIES or _counts_rows(column)
        if telling and shared_share(column, others) < 1:
            return "rises from row to row like an id"
    usual = np.median([len(other.labels) for other in others])
    is_flag = len(column.labels) == 2 and usual > 3 and len(column.codes) >= 10 and shared_share(column, others) < 0.7
    return "has only a few values beside the others" if is_flag or (len(column.labels) <= 3 and usual > 20) else None


def _cycles(column: Column) -> bool:
    """Whether it counts 1, 2, 3, 1, 2, 1, ... or 1, 1, 2, 2, ..., as the numbers of lesions and of patients do."""
    values = column.values()
    steps = np.diff(values)
    return len(steps) > 4 and bool(((steps == 1) | (values[1:] == 1)).all() or np.isin(steps, (0, 1)).all())
