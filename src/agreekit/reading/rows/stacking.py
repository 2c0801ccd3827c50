"""Several files or sheets as one table, with a column that says where each row came from."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from agreekit._util.text import count, listing, quote
from agreekit.data.labels import label_array
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import note
from agreekit.reading.columns import Column, shared_scale, stacked
from agreekit.reading.formats.series import column_of
from agreekit.reading.layout import Layout, Names
from agreekit.reading.patterns import fields_of, split_names
from agreekit.reading.table import Table, name_key, require_cells
from agreekit.reading.words import token_spans, tokens

POSITION = "position in the file"


def as_one(tables: Mapping[str, Table], sources: Mapping[str, Sequence[str]], layout: Layout) -> tuple[Table, Layout]:
    """`sources` has each table's "file" and "sheet". The layout comes back in the column names of the one table."""
    if layout.join is not None:
        tables = _equally_long(tables)
    renamed: list[dict[str, str]] = [{} for _ in tables]
    changes: dict[str, Any] = {}
    for role in ("subject", "rating"):
        if (names := getattr(layout, role)) is not None:
            groups = _declared_groups(tables, names)
            _refuse_crossed(tables, groups, role)
            changes[role] = [_common_name(group, tables) for group in groups] or names
            for group, common in zip(groups, changes[role], strict=False):
                for own, name in zip(renamed, group, strict=True):
                    own[name] = str(common)
    _match_by_stem(list(tables.values()), renamed)
    groups_by_key: dict[str, dict[int, Column]] = {}
    for place, (table, own) in enumerate(zip(tables.values(), renamed, strict=True)):
        for column in [*([table.index] if table.index else []), *table.columns]:
            name = own.get(column.name, column.name)
            key = name if place in groups_by_key.get(name_key(name), {}) else name_key(name)
            groups_by_key.setdefault(key, {})[place] = replace(column, name=name)
    rows = [table.rows for table in tables.values()]
    require_cells(sum(rows) * len(groups_by_key))
    columns = [_one_column(group, rows) for group in groups_by_key.values()]
    origins = [column_of(_free_name(kind, groups_by_key), list(names)) for kind, names in sources.items()]
    origins = [column for column in origins if len(column.labels) > 1]
    # Files that each have a sheet of their own say the same twice.
    origins = origins[:1] if len(origins[0].labels) == len(tables) else origins
    columns += [column.take(np.repeat(np.arange(len(rows)), rows)) for column in origins]
    notices = [notice.about(name) for name, table in tables.items() for notice in table.notices]
    if layout.join is not None:
        columns.append(_positions(tables, layout))
        changes["subject"] = [POSITION]
        notices.append(note("joined-by-position", f"Matched the rows of {count(len(rows), 'table')} by position."))
    lines = np.concatenate([table.lines for table in tables.values()])
    named = any(table.named for table in tables.values())
    whole = Table(tuple(columns), lines, named, notices=tuple(notices), origins=tuple(one.name for one in origins))
    return whole, layout.adding(**changes)


def _free_name(kind: str, taken: Container[str]) -> str:
    return f"source {kind}" if kind in taken else kind


def with_name_parts(table: Table, layout: Layout) -> tuple[Table, Layout]:
    """With a column for each part in `file_pattern`, in the place of the one that has the whole names."""
    if layout.file_pattern is None:
        return table, layout
    if table.origin is None:
        layout.refuse("a single table", "file_pattern")
    origin = table.find(str(table.origin))
    names = list(map(str, origin.labels))
    found = split_names(names, layout.file_pattern)
    if misfits := [name for name in names if name not in found]:
        raise AgreementError(f"The name {quote(misfits[0])} is not built like {quote(layout.file_pattern)}.")
    columns, taken = table.without([origin]), set(map(name_key, table.names))
    for role in dict.fromkeys(fields_of(layout.file_pattern)):
        columns.append(replace(origin.relabelled(found[name][role] for name in names), name=_free_name(role, taken)))
        # A study file has the column's role already, and the app may have given it another.
        if columns[-1].name not in (*layout.key_columns(), *layout.columns_of("ignore")):
            if role in ("subject", "condition", "facet"):
                layout = layout.adding(**{role: [columns[-1].name, *layout.columns_of(role)]})
            else:
                layout.refuse("files whose names have that part in `file_pattern`", role)
                layout = layout.adding(**{role: columns[-1].name})
    return replace(table, columns=tuple(columns), origins=table.origins[1:]), layout


def _common_name(names: list[str], tables: Mapping[str, Table]) -> str:
    """BAT for BAT.R1 and BAT.R3, unless that is some other column."""
    shared = [
        names[0][start:end]
        for start, end in token_spans(names[0])
        if all(names[0][start:end].casefold() in tokens(name) for name in names)
    ]
    others = {
        name_key(name) for table, own in zip(tables.values(), names, strict=True) for name in table.names if name != own
    }
    is_one = len(set(map(name_key, names))) == 1
    return names[0] if is_one or not shared or name_key("".join(shared)) in others else " ".join(shared)


def _declared_groups(tables: Mapping[str, Table], names: Names) -> list[list[str]]:
    """For each column that the names stand for, what it is called in each table."""
    with suppress(AgreementError):
        found = [[column.name for column in table.select(names)] for table in tables.values()]
        if all(sorted(map(name_key, own)) == sorted(map(name_key, found[0])) for own in found):
            return [
                [next(name for name in own if name_key(name) == name_key(first)) for own in found] for first in found[0]
            ]
        if all(len(own) == len(names) for own in found):
            return [list(group) for group in zip(*found, strict=True)]
    if len(names) == len(tables):
        # A name for each file, in any order.
        found = [[name for name in table.names if name_key(name) in map(name_key, names)] for table in tables.values()]
        if all(len(own) == 1 for own in found) and {name_key(own[0]) for own in found} == set(map(name_key, names)):
            return [[own[0] for own in found]]
    return []


def _refuse_crossed(tables: Mapping[str, Table], groups: list[list[str]], role: str) -> None:
    """Positions must not pair two columns if the names say that one of them belongs with a third."""
    stems: list[dict[str, str]] = [{} for _ in tables]
    _match_by_stem(list(tables.values()), stems)
    for group in groups:
        wanted = name_key(stems[0].get(group[0], group[0]))
        for (source, table), own, name in zip(tables.items(), stems, group, strict=True):
            fitting = [other for other in table.names if name_key(own.get(other, other)) == wanted]
            if table.named and fitting and name not in fitting:
                raise AgreementError(
                    f"`{role}` pairs {quote(group[0])} with {quote(name)} of {source}, which also has "
                    f"{quote(fitting[0])}. Put the columns in the same order, or pick them by name or glob."
                )


def _match_by_stem(tables: Sequence[Table], renamed: list[dict[str, str]]) -> None:
    """size_ann and shape_ann in one table are size_bo and shape_bo in the next."""
    everywhere = set.intersection(*({name_key(name) for name in table.names} for table in tables))
    stems = []
    for table in tables:
        words = {name: tokens(name) for name in table.names if name_key(name) not in everywhere}
        common = set.intersection(*map(set, words.values())) if len(words) > 1 else set()
        stems.append({name: "_".join(word for word in found if word not in common) for name, found in words.items()})
    if all(sorted(own.values()) == sorted(set(stems[0].values()) - {""}) for own in stems):
        for own, found in zip(renamed, stems, strict=True):
            own.update({name: stem for name, stem in found.items() if name not in own})


def _one_column(parts: dict[int, Column], rows: list[int]) -> Column:
    name = next(iter(parts.values())).name
    columns = [
        parts[place] if place in parts else Column(name, np.zeros(size, dtype=np.uint8), label_array([]))
        for place, size in enumerate(rows)
    ]
    if all(column.scale is None for column in columns):
        return replace(stacked(columns), name=name)
    scale, codes = shared_scale(columns)
    return Column(name, np.concatenate(codes), scale.labels, scale if scale.declared else None)


def _equally_long(tables: Mapping[str, Table]) -> dict[str, Table]:
    """An empty row holds a subject's place. Only at the end may one table have more of them than another."""
    rows = min(table.rows for table in tables.values())
    if any(table.filled_rows[rows:].any() for table in tables.values()):
        found = listing(f"{name} has {table.rows:,}" for name, table in tables.items())
        empty = "" if all(table.filled_rows.all() for table in tables.values()) else " Empty rows count too."
        raise AgreementError(
            f"Rows can be matched by position only if each table has equally many, but {found}.{empty}"
        )
    return {name: table.take(np.arange(table.rows) < rows) for name, table in tables.items()}


def _positions(tables: Mapping[str, Table], layout: Layout) -> Column:
    # A study file names the positions as the subject.
    if layout.subject != (POSITION,):
        layout.refuse("tables that are matched by position", "subject")
    rows = next(iter(tables.values())).rows
    return Column(POSITION, np.tile(np.arange(rows), len(tables)), np.arange(1, rows + 1))
