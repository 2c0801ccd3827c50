"""Fits the user's choices to the files as they are now, and says where the two differ."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

from agreekit._util.text import listing, quote
from agreekit.app.choices import Choices, by_variable
from agreekit.app.design import Design, spelled_as
from agreekit.data.labels import loose_key
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, warning
from agreekit.reading.table import as_list, chosen, globbed, matching

if TYPE_CHECKING:
    from agreekit.app.overview import Overview

CHANGED = "files-changed"


def nobody_used(variable: str, label: Any) -> Notice:
    sentence = f"Nobody gave {quote(label)} for {quote(variable)}, but it counts as a step in the `categories`."
    return warning(CHANGED, sentence)


def no_longer_there(variables: Sequence[str]) -> Notice:
    names = listing(map(quote, variables), most=12)
    return warning(CHANGED, f"What you chose for {names} is not used, as there is no such variable now.")


def fit_design(found: "Overview", choices: Choices, own: Design) -> Design:
    """The user's design on the columns that the files have now, with a warning for each kind of difference."""
    if found.sheet is None or found.design is None or found.design.columns == own.columns:
        found.design = own if found.sheet else None
        return own
    design = found.design = own.on(found.sheet.table, found.design.columns)
    found.reading = choices.with_design(design, own).reading
    new = [
        name for name in design.columns if spelled_as(name, own.columns) not in own.columns and name not in design.keys
    ]
    gone = [name for name in (*own.keys, *own.rated) if spelled_as(name, design.columns) not in design.columns]
    for names, words in ((new, "is new in the files, and is not used"), (gone, "is no longer in the files")):
        if names:
            sentence = f"{listing(map(quote, names), most=12)} {words}. Check the design on `inspect()`."
            found.changes.append(warning(CHANGED, sentence))
    return design


def _keep(found: "Overview", option: str, names: list[str]) -> list[str]:
    """Leaves out the option's entries that fit none of these names, and returns them."""
    value = found.reading.get(option, [])
    keys = list(value) if isinstance(value, Mapping) else as_list(value)
    # The library would take a variable's choices for another's whose name differs only in its punctuation.
    is_exact = isinstance(value, Mapping)
    if gone := [
        key for key in keys if not (key in names or globbed(key, names) or (matching(key, names) and not is_exact))
    ]:
        kept = [key for key in keys if key not in gone]
        rest = {name: one for name, one in found.reading.items() if name != option}
        found.reading = rest | ({option: {key: value[key] for key in kept} if keys != value else kept} if kept else {})
    return list(map(str, gone))


def drop_for_gone_variables(found: "Overview", options: list[str], variables: Sequence[str]) -> None:
    gone = {key for name in options for key in _keep(found, name, list(variables))}
    # The choices for a column that was unticked wait for it to be ticked again.
    if gone := gone - set(found.design.columns if found.design else ()):
        found.changes.append(no_longer_there(sorted(gone)))


def leave_out(found: "Overview", option: str, names: Sequence[str], unticked: Sequence[str]) -> None:
    if names and (gone := [quote(name) for name in unticked if name not in names]) and option == "raters":
        sentence = (
            f"You unticked {listing(gone)}, but the files have no such rater now. Check the raters on `inspect()`."
        )
        found.changes.append(warning(CHANGED, sentence))
    if set(unticked) & set(names):
        wanted = compress(names, chosen(found.reading.get(option, "*"), names, "", strict=False))
        if not (kept := [name for name in wanted if name not in unticked]):
            raise AgreementError(f"Nothing is ticked under `{option}`.")
        found.reading = {**found.reading, option: kept}


def with_gaps_off_the_scale(choices: Choices, variables: Sequence[str]) -> Mapping[str, Any]:
    """The library counts a label that is in both lists. Here it was put in order before it was called missing."""
    for name in variables if "missing" in choices.reading else ():
        codes, labels = by_variable(choices.reading["missing"]).get("*", ()), choices.option("categories", name) or []
        gaps = set(map(loose_key, [*codes, *(choices.option("missing", name) or ())]))
        if len(kept := [one for one in labels if loose_key(one) not in gaps]) < len(labels):
            choices = choices.with_option("categories", kept, name)
    return choices.reading


def drop_gone_columns(found: "Overview", columns: list[str]) -> None:
    """A corrected file may lack one that was set aside. Digits are positions."""
    if gone := _keep(found, "ignore", [*columns, *map(str, range(1, len(columns) + 1))]):
        sentence = f"There is no column {listing(map(quote, gone), most=12)} to set aside."
        found.changes.append(warning(CHANGED, sentence))
