"""Dates as the week, month, quarter or year that they fall in."""

import datetime
import re
from collections.abc import Callable

from agreekit._util.text import quote
from agreekit.messages.errors import AgreementError
from agreekit.reading.columns import Column

PERIODS: dict[str, Callable[[datetime.date], str]] = {
    "day": lambda date: f"{date:%Y-%m-%d}",
    "week": lambda date: "{}-W{:02}".format(*date.isocalendar()[:2]),
    "month": lambda date: f"{date:%Y-%m}",
    "quarter": lambda date: f"{date.year}-Q{(date.month + 2) // 3}",
    "year": lambda date: str(date.year),
}
_YEAR_LAST = re.compile(r"\s*(\d\d?)([-/.])(\d\d?)\2\d\d")
_HAS_YEAR_AND_MORE = re.compile(r"\d{4}\D+\d|\d\D+\d{2,4}|[^\W\d]{3}.*\d{4}")


def by_period(column: Column, period: str) -> Column:
    from dateutil.parser import parse

    labels = column.labels.tolist()
    day_first, found = _day_comes_first(column.name, labels), []
    for label in labels:
        try:
            if not isinstance(label, datetime.date):
                if not _HAS_YEAR_AND_MORE.search(str(label)):
                    raise ValueError
                first = day_first and bool(_YEAR_LAST.match(str(label)))
                label = parse(str(label), dayfirst=first, ignoretz=True, default=datetime.datetime(1, 1, 1))
        except (ValueError, OverflowError):
            raise AgreementError(
                f"{quote(label)} in the column {quote(column.name)} is not a date. Write dates as 2025-01-31."
            ) from None
        found.append(PERIODS[period](label))
    return column.relabelled(found)


def _day_comes_first(name: str, labels: list[object]) -> bool:
    dates = [found for label in labels if (found := _YEAR_LAST.match(str(label)))]
    first, second = (any(int(date[place]) > 12 for date in dates) for place in (1, 3))
    # Dates with points have the day first everywhere.
    if first == second and not (not first and all(date[2] == "." or date[1] == date[3] for date in dates)):
        raise AgreementError(
            f"In the column {quote(name)} it is not clear whether the day or the month comes first, as in "
            f"{quote(dates[0].string)}. Write dates as 2025-01-31."
        )
    return not second
