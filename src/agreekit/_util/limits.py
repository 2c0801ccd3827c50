"""Every size limit. Each is checked from counts, before the memory is taken; docs/reference.md lists them."""

from agreekit.messages.errors import LimitError
from agreekit.messages.notices import Remedy

CELLS = 500_000_000
FILE_BYTES = 2_000_000_000
UPLOAD_BYTES = 200_000_000
UPLOAD_FILES = 20_000
# How long the app keeps the files of a tab that was closed or reloaded.
KEPT_SECONDS = 300
# A mostly empty table may take this much memory, or this much for each cell that the input holds.
SPARSE_BYTES = 200_000_000
SPARSE_BYTES_PER_CELL = 1_000
EMPTY_COLUMNS = 1_000
COUNT = 1_000_000_000
TABULATED_CATEGORIES = 3_000
CROSS_TABLE_CATEGORIES = 1_000
FORMULA_CATEGORIES = 30_000
MARGIN_CELLS = 60_000_000
RATER_SETS = 3_000_000
GROUP_SIZE = 1_000
RECURSION_CELLS = 60_000_000
STEPS = 20_000_000_000
COMPLETIONS = 20_000_000
NORMAL_RATERS = 100
NORMAL_CELLS = 50_000_000
CROSSED_RATERS = 5_000
FACETS = 3
CROSSED_CELLS = 60_000_000
MIXTURE_CELLS = 150_000_000
CONSENSUS_CELLS = 60_000_000
LABEL_SUBSETS = 20_000_000
SET_PAIRS = 5_000_000_000
MODELLED_CATEGORIES = 30
VARIABLES = 10_000
GROUPS = 20_000
COMPARED_PAIRS = 200
COMPARED_FITS = 100
PLANNED_SUBJECTS = 1_000_000_000
REDUCED_ROWS = 5_000_000
LAZY_LABELS = 500
LAZY_WORDS = 12
MATCHED_OBJECTS = 50_000_000
OVERLAP_CHECKS = 1_000_000_000
TANGLED_OBJECTS = 2_000
OUTLINED_PIXELS = 500_000_000
OUTLINE_LENGTH = 2_000_000
REGION_BYTES = 2_000_000_000
DISTANCE_CALLS = 20_000_000
JACKKNIFE_FITS = 20_000
RATER_FITS = 1_000
BOOTSTRAP_FITS = 1_000_000
VOXELS = 500_000_000
MASK_LABEL = 65_535
PRINTED_CELLS = 300_000
PLOT_INCHES = 130


def require(amount: float, limit: int, what: str, advice: str = "", *remedies: Remedy) -> None:
    """Refuse a job whose `amount` of `what` is past `limit`."""
    if amount > limit:
        size = f"{int(amount):,}" if amount < 10**15 else "more than 10^15"
        raise LimitError(f"This needs {size} {what}; the limit is {limit:,}. {advice}".strip(), *remedies)
