"""Numbers in the place of the e-mail addresses by which raters are named."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from agreekit._util.text import ADDRESS, show
from agreekit.messages.notices import Remedy, note
from agreekit.reading.columns import Column
from agreekit.reading.layout import Layout
from agreekit.reading.table import Table

_PEEKED = 20
ADDRESSES_HIDDEN = note(
    "addresses-hidden",
    "E-mail addresses are hidden. Where raters have numbers instead, these are in the order of the addresses.",
    Remedy("To show the addresses, add", emails=True),
)


def asks_for_addresses(layout: Layout) -> bool:
    """Whoever types an address, or has one in a study file, needs it to stay."""
    return layout.emails or "@" in repr(layout)


def may_name_raters(table: Table, layout: Layout) -> list[str]:
    """Before a plain table is read, any column of addresses may hold its raters."""
    return [
        column.name
        for column in (*table.columns, *([table.index] if table.index and layout.raters_in_rows else []))
        if column.labels.dtype == object and column.name not in (layout.subject or ())
        if column.name == layout.rater
        or column.name in table.origins
        or any(
            isinstance(one, str) and "@" in one and ADDRESS.fullmatch(one.strip()) for one in column.labels[:_PEEKED]
        )
    ]


def with_plain_aliases(table: Table, layout: Layout) -> Table:
    return table if asks_for_addresses(layout) else with_aliases(table, may_name_raters(table, layout))


def with_aliases(table: Table, columns: Sequence[str], models: frozenset[str] = frozenset()) -> Table:
    """In these columns, the header and the notices."""
    texts = [[show(label) for label in table.find(name).labels.tolist()] for name in columns]
    if (hidden := hiding([[text for text in own if text not in models] for own in texts], table.names)) is None:
        return table

    def renamed(column: Column) -> Column:
        if column.name in columns:
            column = column.relabelled(hidden(one) if isinstance(one, str) else one for one in column.labels.tolist())
        return replace(column, name=hidden(column.name))

    return replace(
        table,
        columns=tuple(map(renamed, table.columns)),
        index=table.index and renamed(table.index),
        notices=tuple(replace(one, sentence=hidden(one.sentence)) for one in table.notices),
    ).noting(ADDRESSES_HIDDEN)


def hiding(columns: Sequence[Sequence[str]], header: Sequence[str]) -> Callable[[str], str] | None:
    """What replaces the addresses in a text, if there are any. Those of the first column get the first numbers."""
    found = [
        sorted({one.casefold() for text in own if "@" in text for one in ADDRESS.findall(text)})
        for own in (*columns, header)
    ]
    if not (addresses := list(dict.fromkeys(one for own in found for one in own))):
        return None
    stem = "rater"
    others = [text.casefold() for own in (*columns, header) for text in own if "@" not in text]
    while any(re.match(rf"{stem}\d", text) for text in others):
        stem += "_"
    aliases = {address: f"{stem}{number}" for number, address in enumerate(addresses, 1)}
    in_grid = _domains_in_a_grid(found[-1])

    def alias(one: re.Match[str]) -> str:
        address = one[0].casefold()
        return one[0].partition("@")[0] + in_grid[address] if address in in_grid else aliases.get(address, one[0])

    return lambda text: ADDRESS.sub(alias, text)


def _domains_in_a_grid(headers: list[str]) -> dict[str, str]:
    """What stands for each header's domain: nothing, or a number where only the domains tell two headers apart.

    In size_ann@x.org and shape_ann@x.org, two numbers would make two raters of one person's two variables. Nothing
    tells these from ann.lee@x.org and bo.lee@x.org, so all before the @ has to stay.
    """
    starts = [one.partition("@")[0] for one in headers]
    if len({re.split(r"[_.+-]", start)[-1] for start in starts}) == len(headers):
        return {}
    if len(set(starts)) == len(headers):
        return dict.fromkeys(headers, "")
    # The end may be a variable too, as in ann@x.org.size.
    domains = {one: one.partition("@")[2].partition(".") for one in headers}
    hosts = sorted({host for host, _, _ in domains.values()})
    return {one: f"{hosts.index(host) + 1}.{end}" for one, (host, _, end) in domains.items()}
