"""Numbers in the place of the e-mail addresses by which raters are named."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agreekit._util.text import ADDRESS, show
from agreekit.messages.notices import Remedy, note
from agreekit.reading.columns import Column
from agreekit.reading.layout import Layout
from agreekit.reading.table import Table

_PEEKED = 20


def asks_for_addresses(layout: Layout) -> bool:
    """Whoever types an address, or has one in a study file, needs it to stay."""
    return layout.emails or "@" in repr(layout)


def with_plain_aliases(table: Table, layout: Layout) -> Table:
    """Before a plain table is read, any column of addresses may hold its raters."""
    columns = [
        column.name
        for column in table.columns
        if column.labels.dtype == object and column.name not in (layout.subject or ())
        if column.name == layout.rater
        or column.name in table.origins
        or any(
            isinstance(one, str) and "@" in one and ADDRESS.fullmatch(one.strip()) for one in column.labels[:_PEEKED]
        )
    ]
    # In size_ann@x.org and shape_ann@x.org, two aliases would make two raters of one person's two variables.
    headers = {one for name in table.names if "@" in name for one in ADDRESS.findall(name)}
    is_grid = len({re.split(r"[_.+-]", one.partition("@")[0])[-1] for one in headers}) < len(headers)
    return table if is_grid or asks_for_addresses(layout) else with_aliases(table, columns)


def with_aliases(table: Table, columns: Sequence[str], models: frozenset[str] = frozenset()) -> Table:
    """In these columns, the header and the notices. Those of the first column get the first numbers."""
    texts = [[show(label) for label in table.find(name).labels.tolist()] for name in columns]
    found = (
        sorted({one.casefold() for text in own if "@" in text and text not in models for one in ADDRESS.findall(text)})
        for own in (*texts, table.names)
    )
    if not (addresses := list(dict.fromkeys(one for own in found for one in own))):
        return table
    stem = "rater"
    others = [text.casefold() for own in (*texts, table.names) for text in own if "@" not in text]
    while any(re.match(rf"{stem}\d", text) for text in others):
        stem += "_"
    aliases = {address: f"{stem}{number}" for number, address in enumerate(addresses, 1)}

    def hidden(text: str) -> str:
        return ADDRESS.sub(lambda one: aliases.get(one[0].casefold(), one[0]), text)

    def renamed(column: Column) -> Column:
        if column.name in columns:
            column = column.relabelled(hidden(one) if isinstance(one, str) else one for one in column.labels.tolist())
        return replace(column, name=hidden(column.name))

    sentence = "Raters are numbered in the alphabetical order of their e-mail addresses."
    return replace(
        table,
        columns=tuple(map(renamed, table.columns)),
        notices=tuple(replace(one, sentence=hidden(one.sentence)) for one in table.notices),
    ).noting(note("addresses-hidden", sentence, Remedy("To show the addresses, add", emails=True)))
