"""The variances that make the crossed model most likely, and what each subject does to them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from agreekit.arrays import Bools, Floats
from agreekit.errors import ConvergenceError
from agreekit.estimators.crossed import Cells, Crossed, Residuals, Solution
from agreekit.estimators.likelihood import centred
from agreekit.inference.delta import Statistic
from agreekit.inference.mean_squares import ERROR, INTERACTION, RATER, SUBJECT
from agreekit.progress import keep_alive, progress

_STEP = 1e-3
_ITERATIONS = 60
_LONGEST_STEP = 3.0
# Past this ratio the error variance is lost in rounding, and counts as zero.
_NO_ERROR = 1e8
# The deviance may be this far from its least, or where rounding stops all progress, the second figure.
_CLOSE, _CLOSE_ENOUGH = 1e-9, 1e-2


@dataclass(frozen=True)
class Components:
    """The search runs on log(ratio + floor), which is the log of an expected mean square and nearly quadratic."""

    model: Crossed
    names: Sequence[str]
    floors: Floats
    point: Floats
    solution: Solution
    curvature: Floats
    # The variances that did not end on a bound.
    free: Bools
    iterations: int
    shortfall: float

    @property
    def has_no_error(self) -> bool:
        return bool(self.point.max() >= math.log(_NO_ERROR))

    @cached_property
    def variances(self) -> dict[str, Statistic]:
        error = self.statistic(lambda found: found.error, self._direct_influence_on_error)
        found = {ERROR: Statistic(0.0) if self.has_no_error else error}
        for name in self.names:
            ratio = self.statistic(lambda found, name=name: found.ratios[name])  # type: ignore[misc]
            found[name] = ratio.times(error)
        return found

    def of_means(self, slope: Floats) -> Statistic:
        """A weighted sum of the raters' fixed means."""
        return self.statistic(
            lambda found: float(slope @ found.rater_means), lambda: self._along(self.solution.solve(slope))
        )

    def statistic(self, read: Callable[[Solution], float], direct: Callable[[], Floats] | None = None) -> Statistic:
        """A subject moves a figure through the ratios, and `direct`ly."""
        frequency = self.model.cells.frequency

        def influence() -> Floats:
            slopes = np.array([(read(above) - read(below)) / (2 * _STEP) for above, below in self._neighbours])
            return centred(frequency.sum() * (slopes @ self._moves + (direct() if direct else 0)), frequency)

        return Statistic.measured(read(self.solution), influence)

    def _direct_influence_on_error(self) -> Floats:
        cells, squares = self.model.cells, self.model.by_subject(self.solution, self._residuals)[1]
        return (squares - self.solution.error * cells.scores_by_row) / cells.scores

    @cached_property
    def _residuals(self) -> Residuals:
        return self.model.residuals(self.solution)

    def _along(self, shift: Floats) -> Floats:
        """Each row's pull on the raters' means, in the direction of this shift."""
        return self.model.cells.by_row(self._residuals.whitened * shift[self.model.cells.rater])

    @cached_property
    def _neighbours(self) -> list[tuple[Solution, Solution]]:
        steps = _STEP * np.eye(len(self.point))[self.free]
        at = _evaluator(self.model, self.names, self.floors)
        with progress("Standard errors of the variances"):
            return [(at(self.point + step), at(self.point - step)) for step in steps]

    @cached_property
    def _moves(self) -> Floats:
        """How far one more copy of each row would move the point: free variances x rows."""
        pulls = [
            self.model.by_subject(above, self._residuals)[0]
            - self.model.by_subject(below, self._residuals)[0]
            - self._along(2 * (above.rater_means - below.rater_means) / self.solution.error)
            for above, below in self._neighbours
        ]
        inverse = np.linalg.pinv(self.curvature[np.ix_(self.free, self.free)])
        moves: Floats = -inverse @ np.reshape(pulls, (len(pulls), len(self.model.cells.frequency)))
        return moves / (2 * _STEP)


def fit_components(cells: Cells, names: Sequence[str], restricted: bool) -> Components:
    """Without REML the subjects' variance may be negative, as a covariance can."""
    with progress("Fitting the variances"):
        return _maximise(Crossed(cells, restricted), names)


def _maximise(model: Crossed, names: Sequence[str]) -> Components:
    """Newton's method within bounds."""
    cells, restricted = model.cells, model.restricted
    largest = {
        SUBJECT: cells.scores_by_row.max(),
        RATER: model.scores_by_rater.max(),
        INTERACTION: cells.repeats.max(),
    }
    floors = 1 / np.array([largest[name] for name in names], dtype=float)
    lowest, highest = np.log(floors) - (0 if restricted else math.log(_NO_ERROR)), math.log(_NO_ERROR)
    at, start = _evaluator(model, names, floors), _rough_ratios(cells)
    point = np.minimum(np.log([start[name] for name in names] + floors), highest)
    solution = at(point)
    for iteration in range(_ITERATIONS):
        slope, curvature = _derivatives(lambda place: at(place).deviance, point, solution.deviance)
        free = ~(((point <= lowest) & (slope > 0)) | ((point >= highest) & (slope < 0)))
        values, vectors = np.linalg.eigh(curvature[np.ix_(free, free)])
        step = np.zeros(len(point))
        step[free] = -vectors @ (slope[free] @ vectors / np.maximum(np.abs(values), 1e-6))
        shortfall, has_moved = float(-slope @ step / 2), False
        step /= max(1.0, np.abs(step).max() / _LONGEST_STEP)
        for _ in range(12 if shortfall > _CLOSE else 0):
            trial = np.clip(point + step, lowest, highest)
            if has_moved := (better := at(trial)).deviance < solution.deviance:
                point, solution = trial, better
                break
            step /= 3
        # Close to the top, a full Newton step leaves about the square of what was missing.
        if shortfall < math.sqrt(_CLOSE) or (not has_moved and (shortfall < _CLOSE_ENOUGH or point.max() >= highest)):
            free &= (point > lowest) & (point < highest)
            return Components(model, names, floors, point, solution, curvature, free, iteration, shortfall)
        if not has_moved:
            break
    raise ConvergenceError(
        "The fit of the variances did not converge. The ratings may be too few to tell subjects from raters."
    )


def _evaluator(model: Crossed, names: Sequence[str], floors: Floats) -> Callable[[Floats], Solution]:
    def at(point: Floats) -> Solution:
        ratios = np.where(point == np.log(floors), 0.0, np.exp(point) - floors)
        keep_alive()
        return model.at(dict(zip(names, ratios.tolist(), strict=True)))

    return at


def _derivatives(function: Callable[[Floats], float], point: Floats, value: float) -> tuple[Floats, Floats]:
    steps = _STEP * np.eye(len(point))
    above, below = (np.array([function(point + sign * step) for step in steps]) - value for sign in (1, -1))
    curvature = np.diag(above + below)
    for a, b in combinations(range(len(point)), 2):
        curvature[a, b] = curvature[b, a] = function(point + steps[a] + steps[b]) - value - above[a] - above[b]
    return (above - below) / (2 * _STEP), curvature / _STEP**2


def _rough_ratios(cells: Cells) -> Mapping[str, float]:
    """From the spread of plain means, as a place to start."""
    loads, sizes = np.maximum(np.bincount(cells.rater, minlength=cells.raters), 1), np.maximum(cells.raters_by_row, 1)
    levels = np.bincount(cells.rater, cells.mean, cells.raters) / (loads + 1)
    levelled = cells.mean - levels[cells.rater]
    own = cells.by_row(levelled) / sizes
    rest = np.square(levelled - own[cells.row]).sum() / max(len(levelled) - len(own), 1)
    repeated = cells.repeats.sum() - len(levelled)
    error = max(cells.within.sum() / repeated if repeated else rest, 1e-6 * cells.mean.var(), 1e-100)
    found = {SUBJECT: own.var() - rest * np.mean(1 / sizes), RATER: levels.var(), INTERACTION: rest - error / 2}
    return {name: max(float(variance / error), 0.01) for name, variance in found.items()}
