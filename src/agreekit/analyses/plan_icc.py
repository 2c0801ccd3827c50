"""The normal-theory interval of an intraclass correlation, and the power of its test, in a study of any size."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from agreekit.analyses.plan_power import crossing
from agreekit.errors import AgreementError, require_whole
from agreekit.inference.intervals import Interval
from agreekit.inference.mean_squares import ERROR, INTERACTION, RATER, SUBJECT, MeanSquares, components
from agreekit.measures.icc_result import FORMS, IccRules
from agreekit.text import unknown

# The three-point Gauss-Hermite rule: normal scores and their weights.
_NODES = ((-math.sqrt(3), 1 / 6), (0.0, 2 / 3), (math.sqrt(3), 1 / 6))
_TWO_WAY = [name for name, form in FORMS.items() if not (form.one_way or form.needs_repeats)]


@dataclass(frozen=True)
class IccPrecision:
    """The same raters and design, with `each` raters to a subject."""

    name: str
    squares: MeanSquares
    each: float

    @classmethod
    def assumed(cls, icc: float, rater_share: float, raters: int, coefficient: str | None) -> Self:
        require_whole(raters, 2, "`raters`")
        if not (0 <= icc < 1 and 0 <= rater_share < 1 - icc):
            raise AgreementError(
                "The assumed ICC lies from 0 to below 1, and `rater_share` from 0 to below the rest of the variance.",
                code="bad-option",
            )
        if (name := coefficient or _TWO_WAY[0]) not in _TWO_WAY:
            raise AgreementError(unknown("coefficient", name, _TWO_WAY), code="bad-option")
        variances = {SUBJECT: icc, RATER: rater_share, ERROR: 1 - icc - rater_share}
        df = {SUBJECT: 1, RATER: raters - 1, ERROR: raters - 1}
        return cls(name, replace(MeanSquares.implied(variances, df, {SUBJECT: raters, RATER: 2}), exact=True), raters)

    @property
    def units(self) -> float:
        return self.squares.df[SUBJECT] + 1

    @property
    def _variances(self) -> dict[str, float]:
        return {name: max(value, 0.0) for name, value in components(self.squares.squares, self.squares.counts).items()}

    @property
    def estimate(self) -> float:
        form, variances = FORMS[self.name], self._variances
        signal, noise = (sum(variances.get(name, 0.0) for name in names) for names in (form.signal, form.noise))
        return signal / (signal + noise / (self.each if form.averaged else 1)) if signal + noise else math.nan

    def _at(self, units: int) -> MeanSquares | None:
        """None where so few subjects would leave a variance without a degree of freedom."""
        df, counts, growth = dict(self.squares.df), dict(self.squares.counts), units / self.units
        df[SUBJECT] = units - 1
        for name in {INTERACTION, ERROR} & set(df):
            spent = df.get(RATER, 0) if name == INTERACTION or INTERACTION not in df else 0
            df[name] = (df[name] + spent) * growth - spent
        if RATER in counts:
            counts[RATER] *= growth
        if min(df[name] for name in self.squares.squares) < 1:
            return None
        return replace(MeanSquares.implied(self._variances, df, counts), exact=self.squares.exact)

    def _interval(self, squares: MeanSquares, level: float) -> Interval:
        two_way = RATER in squares.squares
        rules = IccRules(squares if two_way else None, None if two_way else squares, self.each, 1.0)
        return rules.interval(self.name, level, generalize=False)

    def interval(self, units: int, level: float) -> Interval:
        squares = self._at(units)
        return (math.nan, math.nan) if squares is None else self._interval(squares, level)

    def power(self, units: int, level: float, null: float) -> float:
        """Given the other mean squares the test turns on one, which is a chi-square. The others are integrated out."""
        from scipy.special import chdtr, chdtri, ndtr

        if (expected := self._at(units)) is None:
            return 0.0
        df, above = dict(expected.df), self.estimate > null
        if RATER in expected.squares:
            df[RATER] = expected.df_of_these_raters()
        # A limit rises with the subjects' mean square, but within raters it is the error's that decides.
        turning, sign = (ERROR, -1) if len(FORMS[self.name].signal) > 1 else (SUBJECT, 1)
        others, total = [name for name in expected.squares if name != turning], 0.0
        for nodes in product(_NODES, repeat=len(others)):
            drawn = dict(expected.squares)
            for name, (score, _) in zip(others, nodes, strict=True):
                drawn[name] *= float(chdtri(df[name], float(ndtr(score)))) / df[name]

            def excess(shift: float, drawn: dict[str, float] = drawn) -> float:
                squares = drawn | {turning: drawn[turning] * math.exp(sign * shift)}
                found = MeanSquares(squares, expected.df, expected.counts, expected.exact)
                return float(np.fmax(self._interval(found, level)[not above] - null, -1))

            span = 8 * math.sqrt(2 / df[turning])
            below = float(chdtr(df[turning], df[turning] * math.exp(sign * crossing(excess, -span, span))))
            total += math.prod(weight for _, weight in nodes) * (1 - below if above == (sign > 0) else below)
        return total
