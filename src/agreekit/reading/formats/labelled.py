"""SPSS and Stata files, whose codes can carry value labels."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util.text import listing, quote, show
from agreekit.data.labels import label_array, loose_key
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import note
from agreekit.reading.columns import Column, far_off, translate
from agreekit.reading.formats.frames import as_table
from agreekit.reading.formats.paths import opening
from agreekit.reading.table import Table


def read_labelled(path: Path) -> Table:
    """Declared missing codes arrive as gaps."""
    try:
        import pyreadstat
    except ImportError:
        raise AgreementError("SPSS and Stata files need one more package: pip install pyreadstat.") from None
    is_stata = path.suffix.lower() == ".dta"
    with opening("a Stata file" if is_stata else "an SPSS file"):
        read: Any = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
        data, about = read(str(path), output_format="dict")
        missing = (
            {}
            if is_stata
            else read(str(path), output_format="dict", metadataonly=True, user_missing=True)[1].missing_ranges
        )
        table = as_table({name: list(values) for name, values in data.items()})
    columns = []
    is_kept: dict[tuple[Any, str], bool] = {}
    for column in table.columns:
        names = _names_of_codes(column, about.variable_value_labels.get(column.name, {}), missing.get(column.name, []))
        columns.append(_labelled(column, names) if names else column)
        on_scale = set(columns[-1].labels) if names else set()
        for code, label in names.items():
            is_kept[code, label] = is_kept.get((code, label)) or label in on_scale
    table = replace(table, columns=tuple(columns))
    if unused := [f"{show(code)} ({quote(label)})" for (code, label), kept in is_kept.items() if not kept]:
        sentence = (
            f"Left {listing(unused)} out of the scale, as unused and far from the other codes. If that is wrong, list "
            "the whole scale in `categories`."
        )
        return table.noting(note("unused-codes", sentence))
    return table


def _names_of_codes(column: Column, names: dict[Any, str], missing: list[dict[str, Any]]) -> dict[Any, str]:
    """The value labels in the order of their codes, or none unless each value in use has its own."""
    is_text = any(isinstance(label, str) for label in column.labels)
    codes = sorted(
        code
        for code in names
        if isinstance(code, str) == is_text and not any(span["lo"] <= code <= span["hi"] for span in missing)
    )
    if not set(column.labels) <= set(codes) or len({loose_key(names[code]) for code in codes}) < len(codes):
        return {}
    return {code: names[code] for code in codes}


def _labelled(column: Column, names: dict[Any, str]) -> Column:
    labels, place_of = label_array(names.values()), {code: place for place, code in enumerate(names)}
    places = np.array([place_of[code] for code in column.labels], dtype=np.intp)
    column = Column(column.name, translate(column.codes, places, len(names)), labels, Scale(labels, declared=True))
    if isinstance(next(iter(names)), str):
        return column
    codes, used = np.array(list(names), dtype=float), column.uses > 0
    apart = far_off(codes, used)
    scale = Scale(labels, declared=True, ordered=not _is_alphabetical(list(labels[~apart])), values=codes)
    return replace(column, scale=scale).keeping(used | ~apart)


def _is_alphabetical(labels: list[str]) -> bool:
    """That is how both programs number text when asked to, so the codes then say nothing about order."""
    return len(labels) > 2 and labels in (sorted(labels), sorted(labels, key=str.casefold))
