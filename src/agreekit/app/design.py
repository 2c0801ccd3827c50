"""The design as the Reading page shows it: a role for each factor, and a tick for each column of ratings.

It states every role, so that a change to one leaves nothing else to detection.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from agreekit._util.text import listing, quote
from agreekit.messages.errors import AgreementError
from agreekit.reading.layout import OPTIONS, ROLES, Layout
from agreekit.reading.patterns import fields_of, split_headers
from agreekit.reading.rows.stacking import POSITION
from agreekit.reading.shapes.design import COLUMNS
from agreekit.reading.shapes.placing import free_columns, length_column, placed_columns
from agreekit.reading.table import Table, as_list, globbed, matching

OPEN, WHOLE = "", "whole"
# Where a column has two of these, as a part of the id that is also the cluster has, the first is shown.
KEY_ROLES = (*ROLES, "cluster", "frequency", "start", "stop")
TALLIES = ("counts", "crosstab")
# The options that a design stands for. `raters` is one of them only where the raters are columns.
STATED = (*KEY_ROLES, *TALLIES, "rating", "subjects", "pattern", "raters_in_rows", "ignore")
OF_THE_DESIGN = (*STATED, "raters")
PATTERNS = {1: None, 2: "{variable}{rater}", 3: "{variable}{rater}{session}"}


@dataclass(frozen=True)
class Design:
    """`headers` has a role for each field of the `pattern`, or without one for the `WHOLE` of each header."""

    # Those whose role can be chosen.
    columns: tuple[str, ...]
    keys: Mapping[str, str]
    rated: tuple[str, ...]
    headers: Mapping[str, str]
    pattern: str | None = None
    # Where each file has its own name for a column: the option, the one name that they became, and the files' names.
    joined: tuple[tuple[str, list[str], list[str]], ...] = ()

    @classmethod
    def of(cls, table: Table, layout: Layout, stated: Mapping[str, Any], unsettled: Collection[str] = ()) -> "Design":
        """Columns that the layout names and the table lacks are left out.

        `stated` has the options that led to the layout, and `unsettled` names the factors whose role is open.
        """

        def present(*roles: str) -> list[str]:
            wanted = (name for role in roles for name in layout.columns_of(role))
            names = table.names
            return [names[at] for name in wanted for at in globbed(name, names) or matching(name, names)[:1]]

        fixed = {POSITION, *present("box"), *([] if layout.length is None else _length(table, layout))}
        keys: dict[str, str] = {}
        for role in KEY_ROLES:
            keys |= {name: OPEN if name in unsettled else role for name in present(role) if name not in {*fixed, *keys}}
        tally, fields = next((name for name in TALLIES if getattr(layout, name)), None), _fields(layout.pattern)
        try:
            found = free_columns(table, layout) if tally else [one.column for one in placed_columns(table, layout)]
            rated = [column.name for column in found]
        except AgreementError:
            rated = present("rating", "subjects", "raters")
        if pattern := layout.pattern if layout.pattern not in [f"{{{field}}}" for field in fields] else None:
            places = [f"header part {place}" if len(fields) > 1 else COLUMNS for place in range(1, len(fields) + 1)]
            headers = {field: OPEN if at in unsettled else field for field, at in zip(fields, places, strict=True)}
        else:
            usual = "subject" if layout.raters_in_rows else "rater" if layout.rating is None else "variable"
            headers = {WHOLE: OPEN if COLUMNS in unsettled else tally or next(iter(fields), usual)}
        columns = tuple(name for name in table.names if name not in fixed)
        joined = tuple(
            (role, present(role), list(stated[role]))
            for role in ("subject", "rating")
            if table.origins and len(as_list(stated.get(role, []))) > len(present(role)) > 0
        )
        return cls(columns, keys, tuple(name for name in rated if name not in keys), headers, pattern, joined)

    def on(self, table: Table, columns: tuple[str, ...]) -> "Design":
        """For a corrected file, which has these columns. A new file or sheet has a role to be chosen."""
        now = {name: new for name in self.columns if (new := spelled_as(name, columns)) in columns}
        keys = {now[name]: role for name, role in self.keys.items() if name in now}
        keys |= {name: OPEN for name in table.origins if name not in now.values()}
        rated = tuple(now[name] for name in self.rated if name in now)
        return replace(self, columns=columns, keys=keys, rated=rated)

    def with_key(self, column: str, role: str | None) -> "Design":
        """With None, the column is not used."""
        keys = {name: own for name, own in {**self.keys, column: role}.items() if own is not None}
        return replace(self, keys=keys, rated=tuple(name for name in self.rated if name != column))

    def with_tick(self, column: str, is_rated: bool) -> "Design":
        rated = {*self.rated, column} if is_rated else set(self.rated) - {column}
        return replace(self, rated=tuple(name for name in self.columns if name in rated))

    def with_header(self, part: str, role: str) -> "Design":
        return replace(self, headers={**self.headers, part: role}) if part in self.headers else self

    def in_parts(self, parts: int) -> "Design":
        return replace(self, pattern=PATTERNS[parts], headers=dict.fromkeys(_fields(PATTERNS[parts]) or [WHOLE], OPEN))

    @property
    def _stated_pattern(self) -> str:
        return re.sub(r"\{(\w+)\}", lambda field: f"{{{self.headers[field[1]]}}}", self.pattern or "")

    @cached_property
    def parts(self) -> dict[str, dict[str, str]]:
        """By column, the text of each part of its header."""
        if self.pattern is None:
            return {name: {WHOLE: name} for name in self.rated}
        # Where a header is cut depends on the roles, so they are used once they are known.
        if len(set(self.headers.values()) - {OPEN}) < len(self.headers):
            return split_headers(self.rated, self.pattern)
        found = split_headers(self.rated, self._stated_pattern)
        return {name: {part: own[role] for part, role in self.headers.items()} for name, own in found.items()}

    @property
    def rater_source(self) -> str | None:
        """The column or the part of the headers that names the raters. None where each column is one."""
        places = {**self.keys, **(self.headers if self.pattern else {})}
        return next((name for name, role in places.items() if role == "rater"), None)

    @property
    def nestings(self) -> dict[str, str]:
        """What `nested` can take, each with the facet's name."""
        return {f"rater={name}": name for name, role in self.keys.items() if role == "facet"}

    @property
    def has_sessions(self) -> bool:
        return "session" in (*self.keys.values(), *self.headers.values())

    @property
    def problem(self) -> str | None:
        if not self.rated:
            return "Tick the columns that hold ratings."
        if strays := [quote(name) for name in self.rated if name not in self.parts]:
            return f"Some headers lack these parts ({listing(strays)}). Untick them, or take each header as a whole."
        in_keys, in_headers = Counter(self.keys.values()), Counter(self.headers.values())
        if OPEN in in_keys + in_headers:
            return "Choose what each thing below is."
        for role, times in (in_keys + in_headers).items():
            is_single = in_keys[role] and OPTIONS[role].form == "name"
            if in_headers[role] > 1 or (is_single and (in_keys[role] if role == "variable" else times) > 1):
                return f"Two things below have the same role, and only one can say the {role}. Change one of them."
        return None

    @property
    def options(self) -> dict[str, Any]:
        if self.problem:
            return {}
        found: dict[str, Any] = {}
        for name, role in self.keys.items():
            found[role] = name if OPTIONS[role].form == "name" else [*found.get(role, ()), name]
        rated, role = list(self.rated), self.headers.get(WHOLE, OPEN)
        if self.pattern is not None:
            found["pattern"] = self._stated_pattern
        elif role in TALLIES:
            found[role] = True
        elif role == "subject":
            found |= {"raters_in_rows": True, "subjects": "*"}
        elif role == "rater":
            found["raters"] = rated
        else:
            found |= {"rating": rated} | ({} if role == "variable" else {"pattern": f"{{{role}}}"})
        found |= {role: own for role, common, own in self.joined if found.get(role) == common}
        used = {*self.keys, *rated}
        unused = [name for name in self.columns if name not in used]
        return found | ({"ignore": unused} if unused else {})


def spelled_as(name: str, names: Collection[str]) -> str:
    """As a corrected file has it, if only the letter case has changed."""
    return name if name in names else next((one for one in names if one.casefold() == name.casefold()), name)


def _fields(pattern: str | None) -> list[str]:
    return list(dict.fromkeys(fields_of(pattern))) if pattern else []


def _length(table: Table, layout: Layout) -> list[str]:
    column = length_column(table, layout)
    return [] if column is None else [column.name]
