"""NumPy's file of one array."""

from pathlib import Path

import numpy as np

from agreekit.reading.formats.frames import as_table
from agreekit.reading.formats.paths import opening
from agreekit.reading.table import Table


def read_npy(path: Path) -> Table:
    with opening("a NumPy array"):
        return as_table(np.load(path, allow_pickle=False, mmap_mode="r"))
