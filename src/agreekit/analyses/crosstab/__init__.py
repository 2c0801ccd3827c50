"""Two raters' counts, and a rater's accuracy against a reference."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.text import count, listing, quote, show
from agreekit.analyses.crosstab.shares import CrossTable, Figure, MarginTest
from agreekit.analyses.crosstab.truth import Truth, as_reference
from agreekit.analyses.subjects import codes_of
from agreekit.data.marks import refuse_marks
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.inference.intervals import check_level, holds_for
from agreekit.inference.p_values import p_in_words
from agreekit.measures.prepare import checked_ratings, one_raters_sessions
from agreekit.measures.result import Frozen
from agreekit.measures.scores import require_named_raters
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import Expected, as_ratings, study_from
from agreekit.reading.layout import NO_OPTIONS
from agreekit.reading.table import chosen
from agreekit.results.calls import public
from agreekit.results.exports import Exportable
from agreekit.results.numbers import Named, confidence
from agreekit.results.report import Report, Table

_NOTABLE_DIFFERENCE = 0.05
_NO_ANSWER = "(no answer)"


@dataclass(frozen=True)
class Pair:
    """`counts` has a row for each label of `first`, who is the reference if there is one, and a column for `second`'s.

    `figures` are keyed by their name and their category, which is None for those of the whole table.
    """

    first: str
    second: str
    labels: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    subjects: int
    figures: Mapping[tuple[str, str | None], Figure]
    test: MarginTest | None

    def counts_table(self) -> Table:
        rows = [(label, *row, sum(row)) for label, row in zip(self.labels, self.counts, strict=False)]
        totals = [sum(column) for column in zip(*self.counts, strict=True)]
        corner, total = f"{self.first} / {self.second}", "total"
        while total in self.labels:
            total = f"({total})"
        caption = f"The ratings of {self.first} (rows) and {self.second} (columns)"
        return Table(
            (*(Named(one, one) for one in (corner, *self.labels)), total),
            [*rows, (total, *totals, sum(totals))],
            caption=caption,
        )


@dataclass(frozen=True, repr=False, eq=False)
class Crosstab(Exportable):
    """`pairs` has the findings for each rater who is set against the first one, or against the `reference`."""

    pairs: Mapping[str, Pair]
    reference: str | None
    level: float
    _facts: Mapping[str, str]
    notices: tuple[Notice, ...]
    _sources: tuple[Path, ...]

    def _pair(self, rater: str | None = None) -> Pair:
        if rater in self.pairs or (rater is None and len(self.pairs) == 1):
            return self.pairs[rater or next(iter(self.pairs))]
        raise AgreementError(f"Pick one of {listing(map(quote, self.pairs))}, as in result.pairs[name].")

    @property
    def counts(self) -> tuple[tuple[int, ...], ...]:
        return self._pair().counts

    @property
    def test(self) -> MarginTest | None:
        """Of the hypothesis that the two use each category equally often."""
        return self._pair().test

    def figure(self, name: str, category: Any = None, *, rater: str | None = None) -> Figure:
        """One row of the figures, such as `figure("sensitivity", "yes")`, with `estimate`, `lower` and `upper`."""
        figures, key = self._pair(rater).figures, (name, None if category is None else show(category))
        if key not in figures:
            known = (one if label is None else f"{one} of {quote(label)}" for one, label in figures)
            raise AgreementError(f"There is no such figure. There are {listing(known, most=12)}.", code="bad-option")
        return figures[key]

    def to_report(self) -> Report:
        pairs, alone = self.pairs.values(), len(self.pairs) == 1
        counts = {"counts" if alone else f"counts of {one.second}": one.counts_table() for one in pairs}
        figures = Table(
            ("rater", "against", "figure", "category", *Figure._fields),
            [(one.second, one.first, *key, *found) for one in pairs for key, found in one.figures.items()],
        )
        tests = Table(("rater", *MarginTest._fields), [(one.second, *one.test) for one in pairs if one.test])
        rows = [(rater, name, label or "", *rest) for rater, _, name, label, *rest in figures.rows]
        shown = Table(("rater", *figures.columns[2:]), rows, caption="Accuracy" if self.reference else "Agreement")
        names = ("first", "second", "labels", "counts", "subjects")
        values = {
            "reference": self.reference,
            "level": self.level,
            "pairs": [{name: getattr(one, name) for name in names} for one in pairs],
            "figures": figures.records(),
            "tests": tests.records(),
        }
        overview = [*counts.values(), shown.select(shown.columns[alone:])]
        tables = {"figures": figures, **counts, "tests": tests}
        return Report(self._facts, tables, self.notices, overview, lambda: values, self._sources, in_print={"Rows": ""})


@public
def crosstab(
    data: Any,
    reference: str | int | None = None,
    *,
    categories: Iterable[Any] | None = None,
    cluster: Any = None,
    level: float = 0.95,
) -> Crosstab:
    """Two raters' counts, their agreement overall and per category, and whether they use the categories alike.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        reference: The rater or column that is taken to be right. Each of the others gets accuracy, and per category
            sensitivity, specificity, precision and F1.
        categories: All the labels, from lowest to highest.
        cluster: A column, or one label per row, that groups subjects which are not independent.
        level: The confidence level.

    Returns:
        A `Crosstab` with `counts`, `figure(name, category)` and the `test` of equal margins.

    Example:
        >>> import agreekit as ak
        >>> labels = {"truth": ["yes", "yes", "no", "no"], "model": ["yes", "no", "no", "no"]}
        >>> result = ak.crosstab(labels, reference="truth")
        >>> result.counts, result.figure("sensitivity", "yes").estimate
        (((2, 0), (1, 1)), 0.5)
    """
    check_level(level)
    expected = Expected(raters=(reference,)) if isinstance(reference, str) else Expected()
    if expected.raters and cluster is None and not isinstance(data, Ratings):
        data = data if isinstance(data, Study) else study_from(data, NO_OPTIONS, expected)
    against = as_reference(data, reference) if isinstance(data, Study) else reference
    ratings = as_ratings(data, cluster, expected=expected)
    if isinstance(against, Truth):
        require_named_raters(ratings, "A cross table")
        ratings, reference = against.added_to(ratings.on_scale(categories)), against.name
    ratings = checked_ratings(one_raters_sessions(ratings), categories, None)
    refuse_marks(ratings)
    require_named_raters(ratings, "A cross table")
    names = ratings.store.names
    if reference is None and len(names) > 2:
        raise AgreementError(
            f"A cross table is of two raters, and there are {len(names):,}.",
            Remedy("Pick two when reading the ratings, as in", raters=list(names[:2])),
            Remedy("To set each against one who is taken to be right, name that one with", reference=...),
            code="too-many-raters",
        )
    places = [0] if reference is None else np.flatnonzero(chosen([reference], names, "rater")).tolist()
    if len(places) > 1:
        raise AgreementError(f"`reference` is one rater, and {quote(reference)} fits several.", code="bad-option")
    first = names[places[0]]
    return tabulated(ratings, first, [name for name in names if name != first], level, reference is not None)


def tabulated(
    ratings: Ratings,
    first: str,
    others: list[str],
    level: float,
    is_reference: bool,
    unanswered_is_wrong: bool = False,
) -> Crosstab:
    """Of checked ratings."""
    refuse_marks(ratings)
    if ratings.scale.kind not in ("nominal", "ordinal"):
        raise AgreementError(
            "A cross table counts single categories, and these ratings look like measurements or lists. For "
            "measurements, use `bland_altman()` or `icc()`.",
            Remedy("If each value is a category, read them with", scale="nominal"),
            code="wrong-kind",
        )
    limits.require(ratings.scale.size, limits.CROSS_TABLE_CATEGORIES, "categories in a cross table", "Use `kappa()`.")
    pairs, notices, margins = {}, list(ratings.notices), {}
    for second in others:
        cells, subjects, lone = _cells(ratings, first, second, unanswered_is_wrong)
        pairs[second] = pair = _pair(ratings, first, second, cells, subjects, level, is_reference)
        if lone:
            rows = count(lone, "subject" if ratings.sessions is None else "rating")
            sentence = f"Left out {rows} that only one of {quote(first)} and {quote(second)} has."
            if lone > cells.count.sum() / 3:
                sentence += " If the ratings decided which got a second one, the figures hold only for those."
            notices.append((warning if lone > cells.count.sum() / 3 else note)("rated-by-one", sentence))
        notices += _under_rival_readings(ratings, pair, unanswered_is_wrong)
        if test := pair.test:
            exact = "" if np.isnan(test.p_exact) else f"; exact {p_in_words(test.p_exact)}"
            margins["Margins" if len(others) == 1 else f"Margins of {second}"] = (
                f"{test.test} chi-square({test.df}) = {test.chi_square:.4f}, {p_in_words(test.p_value)}{exact}"
            )
    if is_reference and any(np.count_nonzero(np.sum(pair.counts, axis=1)) == 1 for pair in pairs.values()):
        sentence = f"The reference {quote(first)} has one label throughout. Check that no `recode` or filter did that."
        notices.append(warning("constant-reference", sentence))
    if any(np.isnan(one.estimate) for pair in pairs.values() for one in pair.figures.values()):
        notices.append(note("undefined-figure", "A figure is undefined where it is a share of no subjects."))
    clustered = "" if ratings.identity.clusters is None else ", clustered"
    facts = ratings.facts(
        Scale=ratings.scale.describe(),
        Rows=f"{first}{', the reference' if is_reference else ''}",
        Interval=f"{confidence(level)}, from Clopper-Pearson limits{clustered}; it holds {holds_for()}",
        **margins,
    )
    return Crosstab(
        Frozen(pairs), first if is_reference else None, level, Frozen(facts), tuple(notices), ratings.sources
    )


def _cells(ratings: Ratings, first: str, second: str, unanswered_is_wrong: bool) -> tuple[CrossTable, int, int]:
    """With the number of subjects in them, and of the rows that were left out for having one rating."""
    store, identity, gap = ratings.store, ratings.identity, ratings.scale.size
    both = store.with_raters(np.isin(store.names, (first, second)))
    grid = np.array([codes_of(both, both.names.index(name)) for name in (first, second)])
    rated = grid < gap
    kept = rated[0] & (rated[1] | unanswered_is_wrong)
    if not kept.any():
        raise AgreementError(f"No subject was rated by both {quote(first)} and {quote(second)}.", code="no-overlap")
    one, two, times = grid[0, kept], grid[1, kept], store.frequency[kept]
    if identity.clusters is None:
        counts = CrossTable(one, two, times, None).counts(gap + 1)
        one, two = np.nonzero(counts)
        cells = CrossTable(one, two, counts[one, two], None)
    else:
        cells = CrossTable(one, two, times, np.unique(identity.clusters[kept], return_inverse=True)[1])
    subjects = round(times.sum()) if identity.subjects is None else len(set(identity.subjects[kept]))
    return cells, subjects, round(store.total(rated.any(axis=0) & ~kept))


def _pair(
    ratings: Ratings, first: str, second: str, cells: CrossTable, subjects: int, level: float, truth: bool
) -> Pair:
    scale, one, two = ratings.scale, cells.first, cells.second
    labels, answered = tuple(map(show, scale.labels)), two < scale.size
    figures: dict[tuple[str, str | None], Figure] = {}
    figures["accuracy" if truth else "exact agreement", None] = cells.share(one == two, None, level)
    if scale.ordered and scale.size > 2:
        steps = np.arange(scale.size + 1.0)
        if scale.numbers is not None and not scale.declared and not (scale.numbers % 1).any():
            # A grade that nobody used still lies between its neighbours.
            steps[:-1] = scale.numbers
        figures["within one step", None] = cells.share((abs(steps[one] - steps[two]) <= 1) & answered, None, level)
    for code, label in enumerate(labels):
        if truth:
            figures["sensitivity", label] = cells.share(two == code, one == code, level)
            figures["specificity", label] = cells.share((two != code) & answered, one != code, level)
            figures["precision", label] = cells.share(one == code, two == code, level)
        figures["F1" if truth else "specific agreement", label] = cells.specific_agreement(code, level)
    if scale.size == 2 and answered.all():
        figures["prevalence index", labels[1]] = cells.difference(one + two == 2, one + two == 0, level)
        figures["bias index", labels[1]] = cells.difference(one > two, one < two, level)
    test = cells.margin_test(scale.size) if answered.all() and scale.size > 1 else None
    labels = labels if answered.all() else (*labels, _NO_ANSWER)
    counts = cells.counts(len(labels))[: scale.size].round().astype(int).tolist()
    return Pair(first, second, labels, tuple(map(tuple, counts)), subjects, figures, test)


def _under_rival_readings(ratings: Ratings, pair: Pair, unanswered_is_wrong: bool) -> Iterator[Notice]:
    (name, _), found = next(iter(pair.figures.items()))
    for rival in ratings.rivals:
        # The user did not ask for this reading, so its refusal must not stop theirs.
        with suppress(AgreementError):
            other = rival.ratings.with_sorted_scale()
            if not {pair.first, pair.second} <= {*(other.raters or ())}:
                continue
            limits.require(other.scale.size, limits.CROSS_TABLE_CATEGORIES, "categories")
            cells = _cells(other, pair.first, pair.second, unanswered_is_wrong)[0]
            value = np.average(cells.first == cells.second, weights=cells.count)
            if abs(value - found.estimate) >= _NOTABLE_DIFFERENCE:
                sentence = f"{rival.sentence}, the {name} of {quote(pair.second)} is {value:.4f}."
                yield warning("rival-reading", sentence, rival.remedy)
