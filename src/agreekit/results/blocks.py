"""What a report is made of, whichever format it is written in."""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agreekit._util.text import printable
from agreekit.messages.notices import Notice
from agreekit.messages.syntax import Syntax
from agreekit.results.report import Table


@dataclass(frozen=True)
class Heading:
    text: str
    depth: int = 2


@dataclass(frozen=True)
class Lead:
    """The finding that the report opens with."""

    strong: str
    rest: str
    hint: str


@dataclass(frozen=True)
class Text:
    text: str
    is_hint: bool = False


@dataclass(frozen=True)
class Facts:
    facts: Mapping[str, str]


@dataclass(frozen=True)
class Bullets:
    """Each item is a sentence, and whether it is a warning."""

    items: Sequence[tuple[str, bool]]

    @classmethod
    def of(cls, notices: Iterable[Notice], syntax: Syntax) -> "Bullets":
        return cls([(notice.text(syntax), notice.severity == "warning") for notice in dict.fromkeys(notices)])


@dataclass(frozen=True)
class Grid:
    """A table whose rows past the first `shown` are folded away."""

    table: Table
    digits: int = 2
    shown: int | None = None

    @property
    def header(self) -> list[str]:
        return [name.replace("_", " ") if name in _OURS else name for name in self.table.columns]


@dataclass(frozen=True)
class Picture:
    draw: Callable[[Any], object]
    height: float
    caption: str
    width: float = 5.2

    def image(self, extension: str) -> bytes:
        from matplotlib import style
        from matplotlib.figure import Figure

        with style.context(["default", _LOOK]), warnings.catch_warnings():
            if extension == "svg":
                # The browser draws the text, with fonts that Matplotlib does not have.
                warnings.filterwarnings("ignore", "Glyph .* missing")
            figure, image = Figure((self.width, self.height), layout="constrained"), io.BytesIO()
            self.draw(figure.subplots())
            dpi, metadata = (150, {"Date": None}) if extension == "svg" else (200, None)
            figure.savefig(image, format=extension, metadata=metadata, dpi=dpi, bbox_inches="tight")
        return image.getvalue()


@dataclass(frozen=True)
class Beside:
    """Columns that stand side by side where there is room."""

    columns: Sequence[Sequence["Block"]]


Block = Heading | Lead | Text | Facts | Bullets | Grid | Picture | Beside

# Other headers may be users' labels, whose underscores are their own.
_OURS = frozenset(
    {
        *("change_without", "exact_agreement", "weighted_agreement", "confused_with", "share_of_disagreements"),
        *("general_lower", "general_upper", "lower_limit", "upper_limit", "shrout_fleiss", "p_value"),
    }
)
_LOOK = {
    "svg.fonttype": "none",
    "svg.hashsalt": "agreekit",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def cell(value: Any, digits: int = 2) -> str:
    if isinstance(value, float):
        return f"{round(value, digits) + 0.0:.{digits}f}" if math.isfinite(value) else "\u2013"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))


def digits_for(error: float) -> int:
    """Decimals that show three figures of a measurement error, whatever its unit."""
    return max(0, 2 - math.floor(math.log10(error))) if 0 < error < math.inf else 2
