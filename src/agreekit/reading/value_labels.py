"""Scales whose labels stand for numeric codes, as in SPSS and Stata. The codes are the scale's `values`."""

from collections.abc import Sequence
from statistics import median_low
from typing import Any

import numpy as np

from agreekit._util.arrays import Bools, Floats
from agreekit._util.text import quote, show
from agreekit.data.labels import label_array, loose_key
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError

# Leaves room for rounded codes such as 0, 33, 67, 100.
_LONGEST_STEP = 1.25


def far_off(codes: Floats, used: Bools) -> Bools:
    """Which of the ascending codes lie apart from the evenly spaced run that is most in use, as 99 does from 1 to 5."""
    if len(codes) < 3:
        return np.zeros(len(codes), dtype=bool)
    steps = np.diff(codes)
    runs = np.concatenate(([0], np.cumsum(steps > _LONGEST_STEP * median_low(steps))))
    main = np.lexsort((np.abs(codes), -np.bincount(runs, used)[runs]))[0]
    return np.asarray(runs != runs[main])


def common_scale(scales: Sequence[tuple[str, Scale]]) -> tuple[Scale, dict[float, Any]]:
    """One scale from those of several named columns, and the label of each code."""
    by_code: dict[float, tuple[str, float, Any]] = {}
    by_label: dict[Any, tuple[str, float, Any]] = {}
    for name, scale in scales:
        for code, label in zip(np.asarray(scale.values).tolist(), scale.labels, strict=True):
            meaning = name, code, label
            for other, its_code, its_label in (
                by_code.setdefault(code, meaning),
                by_label.setdefault(loose_key(label), meaning),
            ):
                if (its_code, loose_key(its_label)) != (code, loose_key(label)):
                    raise AgreementError(
                        f"The raters' value labels differ: {show(its_code)} means {quote(its_label)} in column "
                        f"{quote(other)}, but {show(code)} means {quote(label)} in column {quote(name)}. Give these "
                        "columns the same value labels, or choose columns that are on one scale with `raters`."
                    )
    names = {code: by_code[code][2] for code in sorted(by_code)}
    codes, ordered = np.array(list(names), dtype=float), all(scale.ordered for _, scale in scales)
    # Codes in no order are no scores. They stay only while one of them has yet to be questioned as a gap.
    keeps_codes = ordered or far_off(codes, np.ones(len(codes), dtype=bool)).any()
    return Scale(label_array(names.values()), True, ordered, codes if keeps_codes else None), names
