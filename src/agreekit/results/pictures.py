"""A plot as part of a result, and what every plot shares."""

import io
import math
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from agreekit._util import limits
from agreekit._util.text import printable
from agreekit.messages.errors import warn_of_doubts
from agreekit.messages.notices import warning

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LINE = 90
INK = "#1f5f8b"
# Users' names stay text: a dollar sign starts no mathematics.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


_LOOK = {
    "svg.fonttype": "none",
    "svg.hashsalt": "agreekit",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
# Matplotlib's settings are global. Two threads that set and restored them in turn would leave ours in place.
_DRAWING = threading.Lock()
NO_GLYPHS = warning(
    "missing-glyphs",
    "The font of the plots lacks some characters in the names, so they show as boxes there. A web page or an SVG file "
    "shows them.",
)

# A name, an estimate and its limits.
Line = tuple[str, float, float, float]


@dataclass(frozen=True)
class Picture:
    """`draw` takes Matplotlib's axes. Lengths are in inches."""

    draw: Callable[["Axes"], object]
    height: float
    caption: str = ""
    width: float = 5.2

    @classmethod
    def of_intervals(cls, lines: Sequence[Line], axis: str, caption: str = "", up_to_one: bool = True) -> "Picture":
        """A forest plot. It is wider where the names are long."""
        width = max(5.2, 3.2 + 0.07 * min(max(len(line[0]) for line in lines), _LONGEST_LINE))
        return cls(partial(draw_intervals, lines, axis, up_to_one), 1.1 + 0.25 * len(lines), caption, width)

    def image(self, extension: str, description: str | None = None) -> bytes:
        """In png, svg or pdf."""
        from matplotlib import style
        from matplotlib.figure import Figure

        limits.require(self.height, limits.PLOT_INCHES, "inches of plot", "Pick fewer variables or groups.")
        about = {"svg": {"Date": None, "Description": description}, "pdf": {"Subject": description or ""}}
        with _DRAWING, style.context(["default", _LOOK]), warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            figure, image = Figure((self.width, self.height), layout="constrained"), io.BytesIO()
            self.draw(figure.subplots())
            metadata = about.get(extension, {"Description": description})
            figure.savefig(
                image, format=extension, metadata=metadata, dpi=150 if extension == "svg" else 200, bbox_inches="tight"
            )
        # A browser draws the text of an SVG file, with fonts of its own.
        if extension != "svg" and any(str(one.message).startswith("Glyph") for one in said):
            warn_of_doubts([NO_GLYPHS])
        return image.getvalue()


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


def draw_intervals(lines: Sequence[Line], axis: str, up_to_one: bool, ax: "Axes") -> None:
    """From the top down."""
    names, estimates, lower, upper = zip(*lines, strict=True)
    ax.hlines(range(len(lines)), lower, upper, color=INK, linewidth=2)
    ax.plot(estimates, range(len(lines)), "o", color=INK)
    ax.axvline(0, color="0.6", linewidth=0.8)
    label_ticks(ax.yaxis, names, _LONGEST_LINE)
    ax.set(ylim=(len(lines) - 0.5, -0.5), xlabel=axis, axisbelow=True)
    ax.grid(axis="x", color="0.9")
    if up_to_one:
        ax.set_xlim(min([0, *filter(math.isfinite, (*lower, *estimates))]) - 0.03, 1.02)
