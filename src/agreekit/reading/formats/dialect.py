"""Which character stands between the cells of delimited text."""

import re

import numpy as np

from agreekit._util.text import quote
from agreekit.messages.errors import AgreementError
from agreekit.reading.layout import Layout

_DELIMITERS = ",;\t|"
_SNIFFED_CHARACTERS = 1 << 14
_SNIFFED_LINES = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]')
_QUOTED = re.compile(r'"[^"]*"')


def delimiter_of(text: str, layout: Layout) -> str:
    if layout.delimiter is None:
        hint = _EXCEL_HINT.match(text)
        delimiter = hint[1] if hint else _sniffed(_sample(text), layout.separator)
    else:
        delimiter = {"tab": "\t", "\\t": "\t"}.get(layout.delimiter, layout.delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise AgreementError(f"`delimiter` takes one character, or the word tab, not {quote(delimiter)}.")
    return delimiter


def _sample(text: str) -> str:
    lines = text[:_SNIFFED_CHARACTERS].replace("\0", "").splitlines()
    whole_lines = lines[:-1] or lines if len(text) > _SNIFFED_CHARACTERS else lines
    return "\n".join([line for line in whole_lines if line.strip()][:_SNIFFED_LINES])


def _sniffed(sample: str, separator: str | None) -> str:
    found = _candidates(sample)
    offered = [mark for mark in found if mark != (separator or "").strip(" ")]
    if len(offered) < 2:
        # The separator can be the delimiter too, where quotation marks keep the two apart.
        return (offered or found or [","])[0]
    from clevercsv import Sniffer

    dialect = Sniffer().sniff(sample, delimiters=offered)
    return str(dialect.delimiter) if dialect and dialect.delimiter in offered else offered[0]


def _candidates(sample: str) -> list[str]:
    """The marks outside quotation marks, but not one that is only in some of the lines that another splits evenly."""
    lines = _QUOTED.sub("", sample).split("\n")
    counts = {mark: np.array([line.count(mark) for line in lines]) for mark in _DELIMITERS}
    even = [found > 0 for found in counts.values() if len(set(found[found > 0])) == 1]
    return [
        mark
        for mark, found in counts.items()
        if found.any() and not any(split[found > 0].all() and split[found == 0].any() for split in even)
    ]
