"""A column of true labels in a long table, as one more rater."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agreekit._util.text import listing, quote
from agreekit.analyses.consensus.gold import label_by_subject
from agreekit.data.labels import label_array
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.data.study import Study
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.reading.table import name_key


@dataclass(frozen=True)
class Truth:
    """Each subject's label in the column of that `name`."""

    name: str
    labels: dict[str, Any]

    def added_to(self, ratings: Ratings) -> Ratings:
        if self.name in (names := ratings.store.names):
            ratings = ratings.with_raters(np.array(names) != self.name)
        ratings, known = ratings.with_sorted_scale(), list(dict.fromkeys(self.labels.values()))
        scale, store, is_new = ratings.scale, ratings.store, ratings.scale.places(known) < 0
        if is_new.all() or (is_new.any() and scale.declared):
            raise AgreementError(
                f"{quote(self.name)} holds {listing(map(quote, known), most=6)}, but the ratings are "
                f"{scale.describe()}.",
                Remedy("Give both the same labels with", recode=...),
                code="own-labels",
            )
        if is_new.any():
            scale = replace(scale, labels=label_array([*scale.labels, *label_array(known)[is_new]]), ordered=False)
        code_of, ids = dict(zip(known, scale.places(known), strict=True)), ratings.identity.names()
        rows = [row for row, name in enumerate(ids) if name in self.labels]
        own = rows, [len(store.names)] * len(rows), [code_of[self.labels[ids[row]]] for row in rows]
        row, rater, code = (
            np.append(one, added).astype(np.intp) for one, added in zip(store.entries(), own, strict=True)
        )
        store = Store.from_entries(row, rater, code, store.frequency, scale.size, (*store.names, self.name))
        return replace(ratings, stores=(store,), scale=scale, rivals=())


def as_reference(study: Study, reference: Any) -> Any:
    """The `Truth` if `reference` names a column that was not read as it stands, and otherwise itself."""
    if not isinstance(reference, str):
        return reference
    raters = study.single().raters or ()
    # The raters' grades may be recoded to match the truth, and in a wide table that has changed the truth too.
    is_recoded = study.read_with.get("recode") and "rater" not in study.read_with and "pattern" not in study.read_with
    names = (*study.covariates, *raters) if is_recoded else () if reference in raters else study.covariates
    for name in (name for name in names if name_key(name) == name_key(reference)):
        return Truth(name, label_by_subject(study.answers(name), "`reference`"))
    return reference
