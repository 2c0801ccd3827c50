"""The covariance of estimates from different fits to partly the same subjects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit._util.arrays import Array, Floats, Ints
from agreekit._util.text import show
from agreekit.data.labels import label_array
from agreekit.inference.sample import Sample, covariance_of_totals
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.reading.cells.ids import spelled_ids
from agreekit.reading.columns import Column, stacked

_IF_INDEPENDENT = Remedy("If the subjects differ, use", paired=False)


@dataclass(frozen=True)
class Pairing:
    """`units` numbers each fit's rows by subject, or by cluster, over all the fits."""

    samples: Sequence[Sample]
    units: list[Ints]
    size: int
    clustered: bool

    @cached_property
    def copies(self) -> Floats:
        """How many subjects each unit stands for: more than one only in a table of frequencies."""
        copies = np.zeros(self.size)
        for sample, units in zip(self.samples, self.units, strict=True):
            copies[units] = 1.0 if self.clustered else sample.ratings.stores[0].frequency
        return copies

    @cached_property
    def shared(self) -> int:
        """How many units are in more than one fit."""
        fits = sum(np.bincount(units, minlength=self.size) > 0 for units in self.units)
        return round(float(self.copies @ np.greater(fits, 1)))

    def covariance(self, influences: Sequence[Floats]) -> Floats:
        """The covariance (fits, fits), from each fit's influence (merged rows,). A unit that a fit lacks adds 0."""
        totals = []
        for sample, units, influence in zip(self.samples, self.units, influences, strict=True):
            # A row of a cross table is many independent subjects, whose squares add up.
            own = sample.contributions(influence[None])[0] / np.sqrt(self.copies[units])
            totals.append(np.bincount(units, own, self.size))
        return covariance_of_totals(np.array(totals), self.clustered)


def pair(samples: Sequence[Sample]) -> Pairing:
    """Match the rows of the samples by cluster, or else by subject id, or else by position."""
    identities = [sample.ratings.identity for sample in samples]
    if clusters := [identity.clusters for identity in identities if identity.clusters is not None]:
        if len(clusters) < len(samples):
            raise AgreementError("Some of these fits have clusters and some do not. Give every fit its clusters.")
        return Pairing(samples, *_numbered(clusters), clustered=True)
    if all(identity is identities[0] for identity in identities):
        rows = samples[0].ratings.stores[0].rows
        return Pairing(samples, [np.arange(rows)] * len(samples), rows, clustered=False)
    ids = [identity.ids for identity in identities if identity.ids is not None]
    if ids and all(identity.from_index for identity in identities):
        ids = [
            np.flatnonzero(np.asarray(identity.kept)) if identity.ids is None else identity.ids
            for identity in identities
        ]
    if len(ids) == len(samples):
        return Pairing(samples, *_numbered(ids), clustered=False)
    kept = [identity.kept for identity in identities if identity.kept is not None]
    if not all(identity.names_rows for identity in identities):
        raise AgreementError(
            "These fits cannot be paired: cross tables and lazy tables do not name their subjects. Pass the ratings "
            "themselves, in memory.",
            _IF_INDEPENDENT,
            code="cannot-pair",
        )
    if ids or len({len(rows) for rows in kept}) > 1:
        cause = (
            "only some have subject ids"
            if ids
            else "they have no subject ids, and their rows cannot be matched by position"
        )
        raise AgreementError(
            f"These fits cannot be paired: {cause}.",
            Remedy("Give each its ids with", subject=...),
            _IF_INDEPENDENT,
            code="cannot-pair",
        )
    return Pairing(samples, [np.flatnonzero(rows) for rows in kept], len(kept[0]), clustered=False)


def _numbered(ids: list[Array]) -> tuple[list[Ints], int]:
    """Ids match as in files, so 7 in a data frame is "007" in a file, unless that would merge ids within one fit."""
    exact = stacked([Column("", np.arange(len(own)), label_array(map(show, own.tolist()))) for own in ids])
    loose = spelled_ids(exact, "subject", keep_case=False)[0]
    ends = np.cumsum([len(own) for own in ids])[:-1]
    parts = zip(np.split(exact.codes, ends), np.split(loose.codes, ends), strict=True)
    is_safe = loose.filled.all() and all(len(np.unique(before)) == len(np.unique(after)) for before, after in parts)
    chosen = loose if is_safe else exact
    return list(np.split(chosen.codes, ends)), len(chosen.labels)
