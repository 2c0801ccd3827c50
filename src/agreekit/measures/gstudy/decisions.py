"""The decision study: what G and Phi would be with other numbers of levels."""

import math
from typing import TYPE_CHECKING

import numpy as np

from agreekit._util.arrays import Floats
from agreekit.inference.mean_squares import Ratio
from agreekit.measures.gstudy.model import ABSOLUTE, GRules
from agreekit.results.pictures import AS_TEXT, shortened
from agreekit.results.report import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The search for a target goes up to this many levels of a facet, and through about this many designs.
_MOST_LEVELS, _DESIGNS = 100, 1e6


def _parts(rules: GRules, name: str, levels: dict[str, Floats]) -> tuple[Floats, Floats]:
    """The signal and the noise for arrays of levels of the random facets, which broadcast together."""
    fixed = {factor: rules.model.levels[factor] for factor in rules.model.fixed}
    ratio, zeros = Ratio.of(rules.terms, fixed, ABSOLUTE[name], fixed), np.zeros(np.broadcast(*levels.values()).shape)
    noise = zeros + sum(
        share / math.prod((levels[factor] for factor in term if factor in levels), start=np.ones(1))
        for term, share in zip(rules.terms, ratio.noise * rules.variances, strict=True)
    )
    # Where two terms are confounded, only some numbers of levels have a known answer.
    is_known = rules.ratio(name, {**fixed, **{one: 2 + place for place, one in enumerate(levels)}}) is not None
    return zeros + (ratio.signal @ rules.variances if is_known else math.nan), noise


def _coefficient(rules: GRules, name: str, levels: dict[str, Floats]) -> Floats:
    signal, noise = _parts(rules, name, levels)
    return np.asarray(np.divide(signal, signal + noise, out=np.full(noise.shape, math.nan), where=signal + noise > 0))


def _table(rules: GRules, levels: dict[str, Floats], caption: str) -> Table:
    each = {
        factor: np.full(len(next(iter(levels.values()))), rules.model.levels[factor]) for factor in rules.model.levels
    }
    each |= levels
    figures = [_coefficient(rules, name, levels) for name in ABSOLUTE]
    sem = np.where(np.isnan(figures[1]), math.nan, np.sqrt(_parts(rules, "Phi", levels)[1]) * rules.unit)
    counts = [own.astype(int) for own in (*each.values(), math.prod(each.values(), start=np.ones(1)))]
    columns = (*(f"levels {rules.model.facets.called(factor)}" for factor in each), "ratings", *ABSOLUTE, "sem")
    return Table(columns, list(zip(*(one.tolist() for one in (*counts, *figures, sem)), strict=True)), caption=caption)


def _steps(levels: float) -> list[int]:
    return sorted({1, 2, *(math.ceil(levels * factor) for factor in (0.5, 1, 1.5, 2))})


def decision_table(rules: GRules) -> Table:
    """From one level of each random facet up to twice as many as were asked for."""
    grids = np.meshgrid(*(_steps(rules.model.levels[factor]) for factor in rules.free), indexing="ij")
    levels = {factor: grid.ravel().astype(float) for factor, grid in zip(rules.free, grids, strict=True)}
    return _table(rules, levels, "Decision study")


def most_levels(rules: GRules) -> int:
    return min(_MOST_LEVELS, round(_DESIGNS ** (1 / len(rules.free))))


def smallest_designs(rules: GRules, name: str, target: float) -> Table:
    """Those that reach the target, and would not with one level fewer of any facet. The cheapest come first."""
    axes = np.ix_(*[np.arange(1.0, most_levels(rules) + 1)] * len(rules.free))
    reaches = _coefficient(rules, name, dict(zip(rules.free, axes, strict=True))) >= target - 1e-12
    is_first = [np.diff(reaches, axis=axis, prepend=False) for axis in range(reaches.ndim)]
    found = 1.0 + np.argwhere(reaches & np.all(is_first, axis=0))
    found = found[np.argsort(found.prod(axis=1), kind="stable")]
    return _table(rules, dict(zip(rules.free, found.T, strict=True)), f"The smallest designs that reach {target:g}")


def draw_decisions(rules: GRules, ax: "Axes") -> None:
    """The facet with the most levels runs along the axis, and the next has a colour for each of a few numbers."""
    model = rules.model
    along, *others = sorted(rules.free, key=lambda factor: -model.levels[factor])
    levels = {factor: np.array([model.levels[factor]], float) for factor in rules.free}
    levels[along] = np.arange(1.0, max(2 * model.levels[along], 6) + 1)
    for place, number in enumerate(_steps(model.levels[others[0]])[:5] if others else [0]):
        own = levels | ({others[0]: np.array([float(number)])} if others else {})
        about = f", {number} \u00d7 {shortened(model.facets.called(others[0]))}" if others else ""
        for name, dashes in zip(ABSOLUTE, ("-", "--"), strict=True):
            ax.plot(own[along], _coefficient(rules, name, own), dashes, color=f"C{place}", label=name + about)
    if model.target is not None:
        ax.axhline(model.target, color="0.4", linewidth=0.8, linestyle=":")
    held = "".join(f", with {model.levels[one]:g} \u00d7 {shortened(model.facets.called(one))}" for one in others[1:])
    ax.set_xlabel(f"Levels of {shortened(model.facets.called(along))}{held}", **AS_TEXT)
    ax.set(ylim=(0, 1), ylabel="Coefficient for the mean score")
    ax.locator_params(axis="x", integer=True)
    for text in ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False).get_texts():
        text.update(AS_TEXT)
