"""Columns whose names belong together, as raters' names do."""

from collections.abc import Sequence
from dataclasses import dataclass

from agreekit.reading.columns import Column
from agreekit.reading.words import family, is_made_up, suggests, tokens

_LONGEST_HEADER = 40
_NO_RATER = ("circumstance", "summary", "id", "reference")


@dataclass(frozen=True)
class Series:
    """Columns with a common stem. `names_raters` says that their names call them raters, as rater1 and rater2 do."""

    columns: list[Column]
    stem: str
    names_raters: bool


def _by_affix(columns: Sequence[Column], end: int, depth: int = 0) -> dict[str, list[Column]]:
    """Names that share their first words, or their last. Some that share more than the rest are a series apart."""
    groups: dict[str, list[Column]] = {}
    for column in columns:
        words = tokens(column.name)[:: end or 1]
        if len(words) > depth + 1 and (depth or not words[0].isdecimal()):
            groups.setdefault(" ".join(words[: depth + 1][:: end or 1]), []).append(column)
    found: dict[str, list[Column]] = {}
    for stem, group in groups.items():
        if len(group) > 1:
            found |= _by_affix(group, end, depth + 1) or {stem: group}
    return found


def run_together(columns: Sequence[Column]) -> list[list[Column]]:
    """The rows and columns of a grid of names whose parts have no mark between them, as AMpain and JKswell."""
    named = {column.name.casefold(): column for column in columns}
    first = next(iter(named))
    for cut in range(1, min(len(first), _LONGEST_HEADER)):
        heads = [name.removesuffix(first[cut:]) for name in named if name.endswith(first[cut:])]
        tails = [name.removeprefix(first[:cut]) for name in named if name.startswith(first[:cut])]
        is_grid = 1 < len(heads) < len(named) == len(heads) * len(tails)
        if is_grid and first[cut - 1 : cut + 1].isalpha() and all(a + b in named for a in heads for b in tails):
            by_head = [[named[head + tail] for tail in tails] for head in heads]
            return [*by_head, *map(list, zip(*by_head, strict=True))]
    return []


def count_up(names: Sequence[str]) -> bool:
    """Whether the names are 1, 2, 3 and so on."""
    return len(names) > 2 and all(name == str(number) for number, name in enumerate(names, 1))


def _is_no_rater(column: Column) -> bool:
    """Numbers are no remarks, whatever they are called."""
    is_remark = suggests(column.name, "remark") and not column.is_numeric
    return is_remark or suggests(column.name, *_NO_RATER) or is_made_up(column.name)


def series_in(columns: Sequence[Column]) -> list[Series]:
    """Numbered or lettered names, or failing those, names with a first or last word in common. The likeliest first."""
    counted = [column for column in columns if column.name.isdecimal()]
    is_counted = len(counted) < len(columns) and count_up([column.name for column in counted])
    columns = [column for column in columns if not _is_no_rater(column)]
    groups: dict[str, list[Column]] = {}
    for column in columns:
        if (stem := family(column.name)) is not None:
            groups.setdefault(stem, []).append(column)
    groups = {stem: group for stem, group in groups.items() if len(group) > 1}
    if not groups:
        groups = _by_affix(columns, -1) | _by_affix(columns, 0)
    found = [
        Series(group, stem, all(suggests(column.name, "one rater") for column in group))
        for stem, group in groups.items()
        if len(group) > 1
    ]
    kinds = [
        one
        for one in found
        if len(one.stem) == 1 or all(suggests(column.name, "nothing but a rater") for column in one.columns)
    ]
    if len(kinds) > 1:
        # expert1, expert2, novice1 and novice2 are four raters.
        pooled = {id(column) for one in kinds for column in one.columns}
        found = [one for one in found if one not in kinds]
        found.append(
            Series(
                [column for column in columns if id(column) in pooled],
                kinds[0].stem,
                all(one.names_raters for one in kinds),
            )
        )
    if is_counted:
        found.append(Series(counted, "", False))
    return sorted(
        found, key=lambda one: (one.names_raters, suggests(one.stem, "rating"), len(one.columns)), reverse=True
    )
