"""The normal likelihood of a design at given variances, with its derivatives.

The scores y have the covariance V = sum_a K_a, where K_a is term a's variance times 1 for two scores that share a level
of it. The terms with the subject add up to a block matrix W. The other terms, and the mean, are q effects Z b with
standard normal b (the mean has a flat prior), so by Woodbury's identity the matrix of REML is

    P = W^-1 - W^-1 Z S^-1 Z' W^-1,  where  S = Z' W^-1 Z + the prior's precision.

Derivatives are in the logarithms of the p variances (Searle, Casella and McCulloch, 1992, section 6.6):

    information I_ab = tr(P K_a P K_b) / 2      score g_a = y' P K_a P y / 2 - sum_b I_ab
    observed information = y' P K_a P K_b P y - I_ab

NumPy and SciPy have a pool of threads each, and they slow each other down if large jobs alternate. So products of q x q
matrices go to SciPy, which also inverts S, and those with a vector go to einsum, which uses no pool.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, sparse
from agreekit._util.progress import keep_alive
from agreekit.estimators.variances.design import Design
from agreekit.estimators.variances.patterns import FEWER, Patterns
from agreekit.inference.mean_squares import SUBJECT, Term

# Up to this many effects, a sparse matrix costs more to handle than it saves.
_FEW_EFFECTS = 100


@dataclass(frozen=True)
class Evaluation:
    """The likelihood at one point. `score` is (p,), and the expected and `observed` information are (p, p)."""

    variances: Floats
    # Minus twice the log-likelihood, less a constant.
    deviance: float
    score: Floats
    information: Floats
    observed: Floats
    # For each group of `Patterns`, W^-1, and W^-1 K_a for the terms with the subject.
    inverses: list[Floats]
    shares: list[Floats]
    # Each effect's standard deviation, S^-1, and each cell's fitted mean.
    scale: Floats
    covariance: Floats
    means: Floats
    # q x p: Z' W^-1 K_a P y for a term with the subject, and for another minus its own part of b.
    pulls: Floats


class Likelihood:
    def __init__(self, design: Design, terms: Sequence[Term], restricted: bool = True) -> None:
        """If not `restricted`, it is the plain likelihood, with a fixed mean for each cell and only subjects' terms."""
        self.terms, self.restricted = tuple(terms), restricted
        common = [term for term in terms if SUBJECT not in term]
        self.first, (cell, cells) = len(common), design.of_columns(tuple(design.facets))
        # The mean comes first. Eliminating it fills S, which keeps a thin crowd's factor from decaying into denormals.
        levels = [design.of_columns(term) for term in ([(), *common] if restricted else [tuple(design.facets)])]
        counts = [count for _, count in levels]
        raters = sum(counts[1:] if restricted else counts)
        limits.require(raters, limits.CROSSED_RATERS, "raters in a model of their levels", "", FEWER)
        self.patterns = Patterns(design, terms[self.first :])
        effect = np.empty((cells, len(levels)), dtype=np.intp)
        used = design.used_columns
        effect[cell[used]] = np.array([level[used] for level, _ in levels]).T + np.cumsum([0, *counts[:-1]])
        loadings = sparse(np.arange(cells).repeat(len(levels)), effect.ravel(), (cells, sum(counts)))
        # Cells x q.
        self.loadings: Any = loadings.toarray() if sum(counts) <= _FEW_EFFECTS else loadings
        # Terms without the subject x q: which effects are whose.
        self._owns = (np.repeat(np.arange(len(counts)) - 1, counts) == np.arange(self.first)[:, None]).astype(float)
        # The part of the residual's kernel that is taken from the first subject term's: see `allow_negative`.
        self.shift = 0.0

    def allow_negative(self) -> None:
        """Let the subjects' variance be negative, down to the least that keeps V positive definite.

        The first parameter stays positive, and now stands for that variance plus `shift` times the residual's.
        """
        self.shift = 1 / float(self.patterns.sizes.max())
        for group in self.patterns.groups:
            group.kernels[-1] -= self.shift * group.kernels[0]

    def at(self, variances: Floats) -> Evaluation:
        """The deviance and its derivatives at these variances (p,). `Patterns` defines X, and forms the sums."""
        keep_alive()
        patterns, first, own, error = self.patterns, self.first, variances[self.first :], float(variances[-1])
        deviance, inverses, shares = patterns.departures * np.log(error), [], []
        for group in patterns.groups:
            kernels = group.kernels * own[:, None, None, None]
            deviance += group.subjects @ np.linalg.slogdet(covariance := kernels.sum(axis=0))[1]
            inverses.append(np.linalg.inv(covariance))
            shares.append(inverses[-1] @ kernels)
        # X' W^-1 K_a W^-1 X, which add up to X' W^-1 X.
        middles = [share @ inverse for share, inverse in zip(shares, inverses, strict=True)]
        forms = [
            patterns.form([one[a] for one in middles], 1 / error if a == len(own) - 1 else 0.0) for a in range(len(own))
        ]
        prior = self._owns.sum(axis=0)
        scale = np.sqrt(variances[:first]) @ self._owns + (1 - prior)
        loadings = self.loadings * scale
        on_effects = [loadings.T @ (loadings.T @ form[:-1, :-1]).T for form in forms]
        precision = sum(on_effects[1:], start=on_effects[0]) if len(own) > 1 else on_effects[0].copy()
        precision[np.diag_indices(len(prior))] += prior
        covariance, log_determinant = _inverted(precision)
        effects = np.einsum("ij,j", covariance, loadings.T @ sum(form[-1, :-1] for form in forms))
        # X times this is the residuals, so that W^-1 X times it is P y.
        residual = np.append(-(loadings @ effects), 1)
        pulled = np.array([np.einsum("ij,j", form, residual) for form in forms])
        squares = np.append(self._owns @ effects**2, pulled @ residual)
        pulls = np.hstack([-(self._owns * effects).T, loadings.T @ pulled[:, :-1].T])

        def traces(inner: Floats | None) -> Floats:
            """tr(W^-1 K_a W^-1 K_b W^-1 X H X') for the subjects' terms, or with no H tr(W^-1 K_a W^-1 K_b)."""
            found = np.zeros((len(own), len(own)))
            blocks, rest = ([], patterns.departures * error) if inner is None else patterns.scatter(inner)
            for place, (group, share) in enumerate(zip(patterns.groups, shares, strict=True)):
                right = (
                    share * group.subjects[:, None, None]
                    if inner is None
                    else share @ (inverses[place] @ blocks[place])
                )
                found += share.reshape(len(own), -1) @ right.swapaxes(2, 3).reshape(len(own), -1).T
            found[-1, -1] += rest / error
            return found

        average = np.diag(squares) - np.einsum("ij,aj->ai", covariance, pulls.T.copy()) @ pulls
        average[first:, first:] += traces(np.outer(residual, residual)) - np.diag(squares[first:])
        information = np.zeros_like(average)
        information[first:, first:] = traces(None)
        if self.restricted:
            deviance += log_determinant
            inner = np.zeros_like(forms[0])
            inner[:-1, :-1] = loadings @ (loadings @ covariance).T
            information[first:, first:] -= 2 * traces(inner)
            information += self._through_effects(covariance, on_effects)
        information = (information + information.T) / 4
        score = squares / 2 - information.sum(axis=1)
        return Evaluation(
            variances,
            float(deviance + squares.sum()),
            score,
            information,
            average - information,
            inverses,
            shares,
            scale,
            covariance,
            -residual[:-1],
            pulls,
        )

    def _through_effects(self, covariance: Floats, on_effects: list[Floats]) -> Floats:
        """The part of tr(P K_a P K_b) that is a trace over the q effects. Z' P Z is 1 - S^-1 on the random ones."""
        from scipy.linalg.blas import dgemm

        first, owns = self.first, self._owns
        # The matrices and the prior add up to S, so the largest one's product is what the others leave of the identity.
        largest = int(np.argmax([np.einsum("ij,ij->", matrix, covariance) for matrix in on_effects]))
        products = [dgemm(1.0, one.T, covariance.T).T for place, one in enumerate(on_effects) if place != largest]
        rest, diagonal = covariance * -owns.sum(axis=0), np.diag_indices(len(covariance))
        rest[diagonal] += 1
        for product in products:
            rest -= product
        products.insert(largest, rest)
        found, kept = np.zeros((len(self.terms),) * 2), covariance[diagonal]
        # In place, since fresh memory takes longer than these sums.
        covariance[diagonal] -= 1
        found[:first, :first] = np.einsum("ai,ij,ij->aj", owns, covariance, covariance) @ owns.T
        covariance[diagonal] = kept
        for a, product in enumerate(products, first):
            found[a, :first] = found[:first, a] = owns @ np.einsum("ij,ij->i", product, covariance)
            for b, other in enumerate(products[: a - first + 1], first):
                found[a, b] = found[b, a] = np.einsum("ij,ji->", product, other)
        return found

    def whitened(self, point: Evaluation) -> Floats:
        """P y, with a value for each rating."""
        patterns, error = self.patterns, point.variances[-1]
        residuals = patterns.design.scores - point.means[patterns.cell]
        roots = np.sqrt(patterns.sizes)
        slots = np.bincount(patterns.slot, residuals, len(roots)) / roots
        solved = np.empty_like(slots)
        for group, inverse in zip(patterns.groups, point.inverses, strict=True):
            solved[group.slots] = np.einsum("iuv,iv->iu", inverse[group.pattern], slots[group.slots])
        return np.asarray((residuals - (slots / roots)[patterns.slot]) / error + (solved / roots)[patterns.slot])

    def along(self, point: Evaluation, whitened: Floats, directions: Floats) -> Floats:
        """Directions x rows: how far another copy of each row moves the effects b along the q x k `directions`."""
        from scipy.sparse import coo_array

        design = self.patterns.design
        by_cell = coo_array(
            (whitened, (design.row, self.patterns.cell)), shape=(len(design.frequency), len(point.means))
        )
        return np.asarray(by_cell @ (self.loadings @ (point.scale[:, None] * (point.covariance @ directions)))).T

    def scores_by_row(self, point: Evaluation, whitened: Floats, ratios: Floats) -> Floats:
        """Terms x rows: what one more copy of each row adds to the score, if the variances are times `ratios`.

        It leaves out the row's small effect on how many degrees of freedom the effects take up.
        """
        patterns, design, first = self.patterns, self.patterns.design, self.first
        rows = len(design.frequency)
        squares = np.empty((len(self.terms) - first, rows))
        for own, term in zip(squares, self.terms[first:-1], strict=False):
            level, row = design.of_ratings(term)
            own[:] = np.bincount(row, np.bincount(level, whitened, len(row)) ** 2, rows)
        squares[-1] = np.bincount(design.row, whitened**2, rows) - self.shift * squares[0]
        squares *= point.variances[first:, None]
        squares[-1] -= np.bincount(patterns.slot_row, patterns.sizes - 1.0, rows) * ratios[-1]
        for group, share in zip(patterns.groups, point.shares, strict=True):
            usual = np.einsum("akuv,kvu->ak", share, np.tensordot(ratios[first:], share, 1))
            squares[:, group.rows] -= usual[:, group.pattern]
        found = -self.along(point, whitened, point.pulls)
        found[first:] += squares / 2
        return found


def _inverted(matrix: Floats) -> tuple[Floats, float]:
    """The inverse and the log-determinant of a positive definite matrix, which is overwritten."""
    from scipy.linalg.lapack import dpotrf, dpotri

    factor, failed = dpotrf(matrix.T, lower=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("not positive definite")
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    upper = dpotri(factor, overwrite_c=True)[0]
    inverse: Floats = np.ascontiguousarray(upper + upper.T)
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse, log_determinant
