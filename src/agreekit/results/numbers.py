"""The cells of a published table: numbers and headers as a journal prints them."""

import math

from agreekit._util.text import capital

UNDEFINED = "undefined"
_WORDS = {"se": "SE", "sd": "SD", "p_value": "p", "n": "n", "df": "df", "df1": "df1", "df2": "df2"}
_WORDS |= {"shrout_fleiss": "Shrout and Fleiss", "sd_of_logs": "SD of logs", "slope_p_value": "p for slope"}
_WORDS |= {
    "general": "For other raters",
    "published": "Published interval",
    "chi_square": "Chi-square",
    "cv": "CV, %",
    "sem": "SEM",
    "mdc": "MDC",
}
_MOST_DECIMALS = 6


class Figure(str):
    """A number in print, which formats line up and keep on one line."""


class Marked(str):
    """A cell with the letter of its footnote, or that footnote. A format that can raise the letter uses the parts."""

    parts: tuple[str, str, str]

    def __new__(cls, before: str, mark: str = "", after: str = "") -> "Marked":
        made = super().__new__(cls, f"{before} [{mark}] {after}".strip())
        made.parts = before, mark, after
        return made


class Named(str):
    """A key or a header as the screen shows it, with what a journal prints for it."""

    in_print: str

    def __new__(cls, key: str, in_print: str = "") -> "Named":
        made = super().__new__(cls, key)
        made.in_print = in_print
        return made


def parts_of(cell: object) -> tuple[str, str, str]:
    """The text before a footnote's letter, the letter, and the text after it."""
    return cell.parts if isinstance(cell, Marked) else ("" if cell is None else str(cell), "", "")


def letter(place: int) -> str:
    """a to z, then aa, ab and so on."""
    return (letter(place // 26 - 1) if place >= 26 else "") + chr(ord("a") + place % 26)


def heading(column: str) -> str:
    """Only keys are reworded, and not a name that has capitals of its own, or a label after a key."""
    if isinstance(column, Named):
        return column.in_print
    key, space, label = column.partition(" ")
    if key in _WORDS or not (key.isidentifier() and key.islower()):
        return _WORDS.get(column, column)
    words = " ".join(_WORDS.get(word, word) for word in key.replace("p_value", "p").split("_"))
    return capital(words) + space + label


def decimals_for(*values: float, width: float = 0.0) -> int:
    """Two for a coefficient. In any unit, enough to show the largest value and to tell an interval's ends apart."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    needed = 2 if largest < 10 else 1 if largest < 100 else 0
    if largest:
        needed = max(needed, 1 - math.floor(math.log10(largest)))
    if largest * 1e-9 < width < math.inf:
        needed = max(needed, -math.floor(math.log10(width)))
    return needed


def number(value: float, decimals: int) -> Figure:
    if math.isnan(value):
        return Figure(UNDEFINED)
    if math.isinf(value):
        return Figure("\u221e" if value > 0 else "\u2212\u221e")
    if value and (abs(value) >= 1e12 or (decimals > _MOST_DECIMALS and abs(value) < 1e-4)):
        text = f"{value:.2e}"
    else:
        text = f"{round(value, decimals) + 0.0:,.{decimals if value else min(decimals, _MOST_DECIMALS)}f}"
    return Figure(text.replace("-", "\u2212"))


def alone(value: float) -> Figure:
    """A number that has no others to line up with."""
    return number(value, decimals_for(value))


def interval(estimate: float | None, lower: float, upper: float) -> Figure:
    """Like "0.75 (0.51 to 0.89)", or the limits alone if the estimate is None."""
    if math.isnan(lower) or math.isnan(upper):
        return alone(math.nan if estimate is None else estimate)
    decimals = decimals_for(estimate or 0.0, lower, upper, width=upper - lower)
    limits = f"{number(lower, decimals)} to {number(upper, decimals)}"
    return Figure(limits if estimate is None else f"{number(estimate, decimals)} ({limits})")


def p_value(value: float) -> Figure:
    if value < 0.001 or value > 0.99:
        return Figure("<0.001" if value < 0.001 else ">0.99")
    return number(value, 3 if value < 0.1 else 2)


def p_in_print(value: float) -> str:
    shown = p_value(value)
    return f"p {shown[0]} {shown[1:]}" if shown[0] in "<>" else f"p = {shown}"


def percent(share: float) -> Figure:
    """Only full agreement reads as 100.0."""
    return Figure(">99.9") if 0.9995 <= share < 1 - 1e-12 else number(100 * share, 1)


def interval_heading(what: str, level: float | None) -> str:
    return f"{what} (CI)" if level is None else f"{what} ({confidence(level)} CI)"


def confidence(level: float) -> str:
    return f"{100 * level:g}%"
