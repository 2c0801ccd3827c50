"""The exports of annotation tools, each known by its structure, as a long table with a column for each question."""

from collections.abc import Callable

from agreekit.reading.tools import (
    argilla,
    by_rater,
    coco,
    doccano,
    doccano_early,
    label_studio,
    label_studio_flat,
    mturk,
    prodigy,
)
from agreekit.reading.tools.export import Export, export_of
from agreekit.reading.tools.files import Files
from agreekit.reading.tools.work import Work

# Each gives None for files that are not its tool's. Those with the fewest marks of their own come last.
READERS: tuple[Callable[[Files], Work | None], ...] = (
    label_studio.read,
    label_studio_flat.read,
    prodigy.read,
    argilla.read,
    mturk.read,
    coco.read,
    doccano_early.read,
    doccano.read,
    by_rater.read,
)
# With one of these the user describes a table, and the file is read as one.
OF_A_PLAIN_TABLE = frozenset(
    {"pattern", "rename", "explode", "counts", "crosstab", "raters_in_rows", "join", "fill_down", "unnest"}
)


def export_in(files: Files) -> Export | None:
    if OF_A_PLAIN_TABLE.intersection(files.layout.given()):
        return None
    work = next(filter(None, (read(files) for read in READERS)), None)
    return None if work is None else export_of(work, files.layout)
