"""The raters' outlines of one subject, laid over each other."""

from typing import TYPE_CHECKING, Any

import numpy as np

from agreekit.data.masks import Mask
from agreekit.results.pictures import AS_TEXT, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = ("solid", "dashed", "dotted", "dashdot")
_MOST_NAMED = 12


def draw_outlines(mask: Mask, raters: tuple[str, ...], label: int, spacing: Any, ax: "Axes") -> None:
    """Of a volume it shows the slice on which the raters differ most, across the axis with the thickest slices."""
    scene = mask.images.scene(mask.subject)
    masks, steps, where = scene.stack == label, scene.spacing(spacing), ""
    if masks.ndim == 4:
        across = 2 - int(np.argmax(steps[::-1])) if scene.grid.affine is not None or np.ptp(steps) else 0
        masks = np.moveaxis(masks, across + 1, 1)
        at = int(np.argmax((masks.any(axis=0) & ~masks.all(axis=0)).sum(axis=(1, 2)) + masks.any(axis=(0, 2, 3)) / 2))
        masks, steps, where = masks[:, at], np.delete(steps, across), ", on the slice that differs most"
    masks = masks.reshape(len(masks), -1, masks.shape[-1])
    # A scan's first axis runs across, and its second upwards. A picture's rows run downwards.
    masks, steps = (masks.swapaxes(1, 2), steps[::-1]) if scene.grid.affine is not None else (masks[:, ::-1], steps)
    rows, columns = (np.flatnonzero(masks.any(axis=(0, other))) for other in (2, 1))
    masks = np.pad(masks[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], [(0, 0), (2, 2), (2, 2)])
    y, x = (np.arange(size) * step for size, step in zip(masks.shape[1:], np.resize(steps, 2), strict=True))
    ax.pcolormesh(x, y, masks.mean(axis=0), cmap="Greys", vmin=0, vmax=5, rasterized=True)
    for drawing, own in zip(mask.images.drawings[mask.subject], masks, strict=True):
        place = raters.index(drawing.rater) if drawing.rater in raters else len(raters)
        colour, dashes = f"C{place % 10}", _DASHES[place % len(_DASHES)]
        if own.any():
            ax.contour(x, y, own, [0.5], colors=colour, linestyles=dashes, linewidths=1.3)
        ax.plot(
            [],
            [],
            color=colour,
            linestyle=dashes,
            label=f" {shortened(drawing.rater)}{'' if own.any() else ' (nothing)'}",
        )
    if len(masks) <= _MOST_NAMED:
        for text in ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False).get_texts():
            text.update(AS_TEXT)
    ax.set_title(f"{shortened(str(mask.subject), 30)}, label {label}{where}", fontsize=10, **AS_TEXT)
    ax.set(aspect="equal", xlabel="mm" if scene.grid.affine is not None else "" if spacing else "Pixels")
