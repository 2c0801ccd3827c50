"""What every plot shares."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agreekit._util.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK = "#1f5f8b"
# Users' names stay text: a dollar sign starts no mathematics.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def shortened(name: str, longest: int = 18) -> str:
    """A long name loses its middle."""
    name, half = printable(name), longest // 2
    return name if len(name) <= longest else f"{name[:half]}\u2026{name[1 - half :]}"


def label_ticks(axis: Any, names: Sequence[str], longest: int = 18, **style: Any) -> None:
    shown = [shortened(name, longest) for name in names]
    axis.set_ticks(range(len(names)), shown, **AS_TEXT, **{key: value for key, value in style.items() if value})


def draw_intervals(ax: "Axes", rows: Sequence[Sequence[Any]], longest: int = 30) -> None:
    """A line for each (name, estimate, lower, upper), from the top down."""
    names, estimates, lower, upper = zip(*rows, strict=True)
    ax.hlines(range(len(rows)), lower, upper, color=INK, linewidth=2)
    ax.plot(estimates, range(len(rows)), "o", color=INK)
    ax.axvline(0, color="0.6", linewidth=0.8)
    label_ticks(ax.yaxis, names, longest)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(axis="x", color="0.9")
    ax.set_axisbelow(True)
