"""Ratings as a long table, with a row for each rating."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Array, Ints, runs
from agreekit._util.text import show, unknown
from agreekit.data.labels import Listed, Marks, label_array
from agreekit.data.mark_records import as_record
from agreekit.messages.errors import AgreementError

if TYPE_CHECKING:
    from agreekit.data.ratings import Ratings

Columns = dict[str, Array]

_BACKENDS = ("polars", "pandas", "pyarrow")
_ORDER = ("variable", "subject", "cluster", "condition", "session", "rater", "feature", "rating")


def long_columns(ratings: "Ratings") -> Columns:
    """One entry for each rating, in the order of the subjects."""
    identity, stores = ratings.identity, [store.listed() for store in ratings.stores]
    limits.require(ratings.rating_count, limits.CELLS // 10, "rows in a long table", "Take fewer subjects.")
    found = [store.entries() for store in stores]
    row, rater, code = map(np.concatenate, zip(*found, strict=True))
    feature = np.repeat(np.arange(len(found)), [len(entries[0]) for entries in found])
    # A row with a frequency becomes that many subjects, so that counting the table's rows counts the ratings.
    times = np.rint(stores[0].frequency).astype(np.int64)
    entry, subject = runs((np.cumsum(times) - times)[row], times[row])
    order = np.lexsort((feature[entry], rater[entry], subject))
    row, rater, code, feature = (values[entry[order]] for values in (row, rater, code, feature))

    def own(role: str, names: Any, places: Ints) -> Array:
        """Names are kept as text, and the table had them as numbers, dates or the like."""
        values = {show(value): value for value in ratings.own_names.get(role, np.empty(0)).tolist()}
        return label_array(values.get(name, name) for name in np.asarray(names).tolist())[places]

    columns = {"rating": ratings.scale.labels[code]}
    if identity.sessions is not None:
        columns["subject"] = own("subject", identity.subjects, row)
    elif identity.ids is not None:
        columns["subject"] = identity.ids[row]
    else:
        columns["subject"] = 1 + (subject[order] if identity.kept is None else np.flatnonzero(identity.kept)[row])
    by_row = {"session": identity.sessions, "condition": identity.conditions}
    # A subject with sessions is its own cluster, which the table need not say.
    if identity.subjects is None or not np.array_equal(np.asarray(identity.clusters), identity.subjects):
        by_row["cluster"] = identity.clusters
    columns |= {role: own(role, names, row) for role, names in by_row.items() if names is not None}
    if ratings.raters is not None:
        columns["rater"] = own("rater", ratings.raters, rater)
    if ratings.features is not None:
        columns["feature"] = own("feature", ratings.features, feature)
    return columns


def stacked_variables(variables: Mapping[str, Columns]) -> Columns:
    """A column that only some variables have is empty for the others."""
    sizes = [len(columns["rating"]) for columns in variables.values()]
    stacked = {"variable": label_array(variables).repeat(sizes)} if len(variables) > 1 else {}
    for name in {name for columns in variables.values() for name in columns}:
        parts = (own.get(name, np.full(size, None)) for own, size in zip(variables.values(), sizes, strict=True))
        stacked[name] = np.concatenate([part.astype(object) for part in parts])
    return stacked


def as_frame(columns: Columns, backend: Any) -> Any:
    return frame_of({name: columns[name].tolist() for name in _ORDER if name in columns}, backend, are_labels=True)


def frame_of(columns: Mapping[str, list[Any] | Array], backend: Any, are_labels: bool = False) -> Any:
    import narwhals.stable.v2 as nw

    if backend not in _BACKENDS:
        raise AgreementError(unknown("backend", backend, _BACKENDS), code="bad-option")
    typed = {
        name: one if isinstance(one, np.ndarray) and one.dtype != object else _of_one_type(list(one), are_labels)
        for name, one in columns.items()
    }
    return nw.from_dict(typed, backend=backend).to_native()


def _fit_in_64_bits(numbers: list[Any]) -> bool:
    return bool(max(map(abs, filter(None, numbers)), default=0) < 2**63)


def _of_one_type(values: list[Any], are_labels: bool) -> list[Any]:
    """A frame's column has one type, so values that share none become text. A set of labels becomes a list."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {str} or (kinds == {float} and not are_labels) or (kinds == {int} and _fit_in_64_bits(values)):
        return values
    if all(issubclass(kind, Real) for kind in kinds) and bool not in kinds:
        numbers = [value for value in values if value is not None]
        fits = _fit_in_64_bits(numbers)
        # The readers keep 3 and 3.0 as one label, which is whole only if the whole scale is.
        is_whole = all(issubclass(kind, Integral) for kind in kinds) or (
            are_labels and not any(one % 1 for one in numbers)
        )
        if fits or not any(issubclass(kind, Integral) for kind in kinds):
            kind = int if is_whole and fits else float
            return values if kinds == {kind} else [None if value is None else kind(value) for value in values]
    elif are_labels and kinds == {Marks}:
        return [None if marks is None else list(map(as_record, marks)) for marks in values]
    elif kinds <= {frozenset, Listed if are_labels else frozenset}:
        lists = [sorted(value, key=show) if type(value) is frozenset else value for value in values]
        members = iter(_of_one_type([member for own in lists for member in own or ()], are_labels))
        return [None if own is None else [next(members) for _ in own] for own in lists]
    elif len(kinds) == 1 and next(iter(kinds)).__module__.partition(".")[0] in ("builtins", "datetime", "pandas"):
        return values
    return [None if value is None else show(value) for value in values]
