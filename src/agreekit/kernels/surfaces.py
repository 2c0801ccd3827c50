"""Distances between the boundaries of masks, from centre to centre of their voxels."""

import numpy as np

from agreekit._util.arrays import Bools, Floats, Ints

# So many of the nearest offsets are tried before a tree is searched, which costs about as much as `_TREE` of them.
_PROBES, _TREE = 600, 200


def boundary(masks: Bools) -> Bools:
    """For masks (raters, ...) with an empty margin, the voxels that have a face neighbour outside."""
    inner, core = masks.copy(), (slice(None), *[slice(1, -1)] * (masks.ndim - 1))
    for axis in range(1, masks.ndim):
        for side in (slice(None, -2), slice(2, None)):
            inner[core] &= masks[*core[:axis], side, *core[axis + 1 :]]
    return masks & ~inner


def _nearest_offsets(spacing: Floats) -> tuple[Ints, Floats]:
    """Offsets (probes, axes) in order of length, such that no shorter one is left out."""
    radius = (_PROBES * spacing.prod()) ** (1 / len(spacing)) / 1.6
    reach = np.minimum(radius // spacing, 24).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(len(spacing), -1).T - reach
    lengths = np.linalg.norm(offsets * spacing, axis=1)
    order = np.argsort(lengths, kind="stable")
    order = order[lengths[order] < ((reach + 1) * spacing).min()][:_PROBES]
    return offsets[order], lengths[order]


def surface_figures(masks: Bools, spacing: Floats, tolerance: float) -> Floats:
    """HD95, ASSD and surface Dice for each two masks, (3, raters, raters). With an empty mask they are NaN.

    HD95 is the larger of the two directed 95th percentiles. The other two take both directions' distances together.
    """
    offsets, lengths = _nearest_offsets(spacing)
    margin = np.maximum(np.abs(offsets).max(axis=0), 1)
    edges = boundary(np.pad(masks, [(0, 0), *zip(margin, margin, strict=True)]))
    shape, edges = edges.shape[1:], edges.reshape(len(masks), -1)
    # Where raters agree, one search serves them all.
    points = np.flatnonzero(edges.any(axis=0))
    own = [np.flatnonzero(one[points]) for one in edges]
    steps = offsets @ np.cumprod([1, *shape[:0:-1]])[::-1]
    far, total, near = np.full((3, len(masks), len(masks)), np.nan)
    drawn = [rater for rater, places in enumerate(own) if len(places)]
    for to in drawn:
        distances, rest = _probed(edges[to], points, steps, lengths)
        if len(rest):
            from scipy.spatial import KDTree

            targets, queries = (np.transpose(np.unravel_index(points[at], shape)) * spacing for at in (own[to], rest))
            distances[rest] = KDTree(targets, leafsize=32, balanced_tree=False, compact_nodes=False).query(queries)[0]
        for start in (start for start in drawn if start != to):
            directed = distances[own[start]]
            # Spacings are stored in single precision, so a distance of just the tolerance may come out above it.
            near[start, to] = np.count_nonzero(directed <= tolerance * (1 + 1e-6))
            far[start, to], total[start, to] = np.percentile(directed, 95), directed.sum()
    sizes = np.array(list(map(len, own)))
    both = np.maximum(sizes + sizes[:, None], 1)
    return np.array([np.maximum(far, far.T), (total + total.T) / both, (near + near.T) / both])


def _probed(target: Bools, points: Ints, steps: Ints, lengths: Floats) -> tuple[Floats, Ints]:
    """Each point's distance to the target where a near offset reaches it, and the points for which none did."""
    distances, done = np.zeros(len(points)), 1
    rest = np.flatnonzero(~target[points])
    while len(rest) and done < len(steps):
        batch = slice(done, done + min(max(done // 2, 8), 64))
        hits = target.take(steps[batch, None] + points[rest])
        is_hit = hits.any(axis=0)
        distances[rest[is_hit]] = lengths[batch][hits[:, is_hit].argmax(axis=0)]
        rest, done = rest[~is_hit], batch.stop
        if done > 64 and is_hit.mean() * _TREE < len(hits):
            break
    return distances, rest
