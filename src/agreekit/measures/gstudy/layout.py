"""Ratings laid out by their design: a row for each subject, and a column for each joint level of the facets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, distinct_columns, rank_within
from agreekit._util.text import count, joined, listing, quote, unknown
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.store import Store
from agreekit.estimators.overlap import groups_apart
from agreekit.estimators.variances.design import Design
from agreekit.inference.mean_squares import RATER, REPEAT, SESSION, SUBJECT, Term
from agreekit.measures.scores import listed
from agreekit.messages.errors import AgreementError, NotIdentifiedError
from agreekit.messages.notices import Notice, Remedy, note, warning


@dataclass(frozen=True)
class Facets:
    """`levels` gives each column's level of each facet. Ratings that share all of them are told apart by `REPEAT`."""

    ratings: Ratings
    levels: Mapping[str, Ints]
    # The facets whose levels are each subject's own.
    nested: Term
    # What the user calls `REPEAT`.
    repeats: str
    notices: tuple[Notice, ...]

    @classmethod
    def of(cls, ratings: Ratings) -> "Facets":
        _refuse_set_aside(ratings)
        row, rater, code = listed(ratings.store)
        subject, identity, frequency = _subjects(ratings)
        factors = _factors(ratings, row, rater)
        subject, notices, nested = subject[row], list[Notice](), list[str]()
        for name, level in list(factors.items()):
            if not np.ptp(level):
                notices.append(
                    note("one-level", f"{quote(name)} has one level, so the result holds for that one only.")
                )
                del factors[name]
            elif _distinct(subject, level) == _distinct(level) and frequency.max() == 1:
                factors[name] = rank_within(subject, level)
                nested.append(name)
            else:
                notices += _if_apart(name, subject, level)
        limits.require(len(factors), limits.FACETS, "facets", "Give one of them as `condition`, or keep one level.")
        cell = _joint(subject, *factors.values())
        each = np.array([*factors.values(), rank_within(cell, np.arange(len(cell)))])
        example, column = distinct_columns(each)
        limits.require(len(example), limits.CROSSED_RATERS, "joint levels of the facets", "Pick fewer with `where`.")
        names = tuple(map(str, range(len(example))))
        store = Store.from_entries(subject, column, code, frequency, ratings.scale.size, names)
        return cls(
            replace(ratings, stores=(store,), identity=identity),
            dict(zip(factors, each[:, example], strict=False)),
            tuple(nested),
            RATER if ratings.raters is None else "replicate",
            tuple(notices),
        )

    def design(self, store: Store, scores: Floats) -> tuple[Design, float]:
        """With standardised scores, and their unit."""
        row, column, code = store.entries()
        scores = scores[code] - scores[code[0]]
        if not (unit := float(scores.std())):
            raise NotIdentifiedError("The ratings do not vary, so there is no variance to share out.")
        return Design(row, column, (scores - scores.mean()) / unit, store.frequency, self.levels, self.nested), unit

    def called(self, factor: str) -> str:
        return self.repeats if factor == REPEAT else factor

    def named(self, name: object, factors: Term) -> str:
        """The factor that the user means, by its role or by its column's name, in any letter case."""
        known = {self.called(factor).casefold(): factor for factor in factors}
        session = REPEAT if self.ratings.replicates else SESSION
        for role, factor in ((RATER, known.get(RATER)), (SESSION, session)):
            column = self.ratings.read_with.get(role)
            if factor in factors:
                known = {role: factor, str(column).casefold(): factor} | known
        if (found := known.get(str(name).casefold())) is None:
            raise AgreementError(
                unknown("facet with two or more levels called", name, list(map(self.called, factors))),
                code="bad-option",
            )
        return found

    def observed(self, design: Design) -> tuple[dict[str, int], Term, list[Notice]]:
        """Each facet's levels for the median subject, and the facets that never have two of them.

        A facet is counted within those before it, parents first and raters last, so that the product is the number of
        scores that a subject has. Raters who take turns over the tasks are then one for each task.
        """
        factors, found, single, varied = design.terms[-1][1:], dict[str, int](), [], []
        levels = {name: level[design.column] for name, level in self.levels.items()} | {REPEAT: design.column}
        parents = {factor: parents_of(factor, design.terms) for factor in factors}
        for factor in sorted(factors, key=lambda one: (len(parents[one]), one == RATER)):
            cell, own = _joint(design.row, *(levels[name] for name in found)), levels[factor]
            counts, weights = np.bincount(cell[distinct_columns(np.array([cell, own]))[0]]), np.zeros(cell.max() + 1)
            weights[cell] = design.frequency[design.row]
            around = [levels[name] for name in parents[factor] if name in found]
            found[factor] = int(np.quantile(counts, 0.5, weights=weights, method="inverted_cdf"))
            single += [factor] if counts.max() == 1 else []
            in_study = _distinct(own, *around) // (_distinct(*around) if around else 1)
            if SUBJECT not in parents[factor] and found[factor] < in_study:
                varied.append(f"{found[factor]:,} of the {in_study:,} levels of {quote(factor)}")
        found = {factor: found[factor] for factor in factors}
        if not varied:
            return found, tuple(single), []
        sentence = (
            f"A typical score is from {joined(varied)}. G is for a study that gives all subjects the same ones. For "
            "scores like these, report Phi."
        )
        return found, tuple(single), [warning("levels-differ", sentence)]

    def if_crossed(self, terms: tuple[Term, ...]) -> list[Notice]:
        """Names such as "examiner 1" may stand for another person at each station, which the data cannot show."""
        tasks = [name for name in self.levels if name not in (RATER, SESSION)]
        if not tasks or (RATER,) not in terms:
            return []
        remedies = (Remedy(f"If each {quote(name)} had its own, add", nested={RATER: name}) for name in tasks)
        return [note("raters-crossed", "Raters with the same name were taken for one person throughout.", *remedies)]


def parents_of(factor: str, terms: tuple[Term, ...]) -> Term:
    """What a factor is nested in: the others that stand in every term with it."""
    own = [term for term in terms if factor in term]
    return tuple(other for other in own[0] if other != factor and all(other in term for term in own))


def require_subject_variance(terms: tuple[Term, ...]) -> None:
    if (SUBJECT,) in terms[:-1]:
        return
    if any(SUBJECT in term for term in terms) and (parents := listing(map(quote, parents_of(SUBJECT, terms)))):
        raise NotIdentifiedError(
            f"Each subject has just one level of {parents}, so the variance between subjects cannot be told from their "
            "interaction with it. If it sorts the subjects into groups, give it as `by`."
        )
    raise NotIdentifiedError("A generalizability study needs two or more subjects, and some with several ratings.")


def _refuse_set_aside(ratings: Ratings) -> None:
    """Raters who each keep to one task look like raters with a trait, and to leave out the task would flatter them."""
    said = " ".join(notice.sentence for notice in ratings.notices if notice.code == "groups-of-raters")
    for name in (name for name in ratings.read_with.get("ignore", ()) if quote(name) in said):
        raise AgreementError(
            f"{quote(name)} sorts the raters into groups, and its role is open.",
            Remedy("If these are tasks or stations, add", facet=name),
            Remedy("If it only describes the raters, add", ignore=name),
            code="unclear-layout",
        )


def _subjects(ratings: Ratings) -> tuple[Ints, Subjects, Floats]:
    """Each row's subject, and the subjects' identity and frequency."""
    identity = ratings.identity
    ids = identity.facets[0][1] if identity.facets else identity.subjects if ratings.sessions else None
    if ids is None:
        return np.arange(ratings.store.rows), identity, ratings.store.frequency
    ids, first, subject = np.unique(ids, return_index=True, return_inverse=True)
    clusters = np.asarray(identity.clusters)[first]
    return subject, Subjects(ids, clusters if len(np.unique(clusters)) < len(ids) else None), np.ones(len(ids))


def _factors(ratings: Ratings, row: Ints, rater: Ints) -> dict[str, Ints]:
    """Each rating's level of each facet. Raters with no names, and replicates, have none: they are repeats."""
    found = {} if ratings.raters is None else {RATER: rater}
    if ratings.sessions and not ratings.replicates:
        found[SESSION] = np.unique(np.asarray(ratings.identity.sessions), return_inverse=True)[1][row]
    for name, labels in ratings.identity.facets[1:]:
        while name.casefold() in map(str.casefold, (SUBJECT, REPEAT, "residual", *found)):
            name += " (facet)"
        found[name] = np.unique(labels, return_inverse=True)[1][row]
    return found


def _if_apart(name: str, subject: Ints, level: Ints) -> list[Notice]:
    limits.require(level.max() + 1, limits.CROSSED_RATERS, f"levels of {quote(name)}", "Pick fewer with `where`.")
    groups, is_linked = groups_apart(subject, level, int(level.max()) + 1)
    if is_linked:
        return []
    sentence = (
        f"The levels of {quote(name)} fall into {count(groups, 'group')} that share no subject. "
        "The "
        "result takes each group's subjects to be alike, as they are if they were allotted at random. If they are not, "
        "analyse each group apart with `by`."
    )
    return [warning("not-connected", sentence)]


def _joint(*levels: Ints) -> Ints:
    return distinct_columns(np.array(levels))[1]


def _distinct(*levels: Ints) -> int:
    return int(_joint(*levels).max()) + 1
