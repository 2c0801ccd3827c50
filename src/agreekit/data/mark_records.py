"""A span or a box as a record with named fields."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agreekit.data.regions import Region

_SPAN = ("start", "end", "label")
_BOX = ("left", "top", "right", "bottom", "label")
# There is no form with x and y, which are the corner in some tools and the centre in others.
_FORMS = (_SPAN, ("start_offset", "end_offset", "label"), _BOX, ("xmin", "ymin", "xmax", "ymax", "label"))
# With one of these, the other fields are only the bounds of what was marked.
_SHAPED = ("shape", "points", "segmentation", "rotation")


def as_record(mark: tuple[Any, ...]) -> dict[str, Any]:
    if len(mark) > 1 and isinstance(mark[-2], Region):
        return as_record((*mark[:-2], mark[-1])) | {"shape": str(mark[-2])}
    return dict(zip(_BOX if len(mark) > 3 else _SPAN, mark, strict=False))


def from_record(record: Mapping[Any, Any]) -> tuple[Any, ...] | None:
    """None for a record of something else. One with a shape stays whole, as a mark of one field that is refused."""
    for form in _FORMS:
        if all(map(record.__contains__, form)):
            is_shaped = any(
                np.any(record[name]) if isinstance(record.get(name), np.ndarray) else record.get(name)
                for name in _SHAPED
            )
            return (record,) if is_shaped else tuple(map(record.__getitem__, form))
    return None
