"""One mask for each subject, by STAPLE (Warfield, Zou and Wells, 2004) or by vote."""

import io
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from agreekit._util.arrays import Array, Bools, Floats, Ints
from agreekit._util.text import count, quote, show
from agreekit._util.writing import write_whole
from agreekit.data.masks import Box, Image, Mask, MaskSet, Scene
from agreekit.data.ratings import Ratings
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.output.formats import FORMATS, extension_of
from agreekit.reading.formats.images import as_stored, image_like
from agreekit.reading.formats.paths import image_suffix
from agreekit.results.exports import Exportable, Shown
from agreekit.results.report import Report, Table

_SETTLED, _ITERATIONS, _SHOWN = 1e-7, 10_000, 12


class _Packed(NamedTuple):
    """A mask as runs of labels within its box."""

    labels: Ints
    lengths: Ints
    box: Box
    shape: tuple[int, ...]
    grid: Image


class _Masks(Mapping[Any, Array]):
    """Each is unpacked when it is asked for, so that they need not all be in memory."""

    def __init__(self, packed: dict[Any, _Packed]) -> None:
        self._packed = packed

    def __iter__(self) -> Iterator[Any]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, subject: Any) -> Array:
        labels, lengths, box, shape, grid = self._packed[subject]
        voxels = np.zeros(shape, labels.dtype)
        voxels[box] = labels.repeat(lengths).reshape(voxels[box].shape)
        return as_stored(voxels, grid)


@dataclass(frozen=True, repr=False, eq=False)
class MaskConsensus(Exportable):
    """`masks[subject]` is laid out as the first rater's image of it is. The tables are `subjects` and `raters`."""

    masks: Mapping[Any, Array]
    method: str
    notices: tuple[Notice, ...]
    _report: Report
    _images: MaskSet

    def to_report(self) -> Report:
        return self._report

    def save(self, path: str | os.PathLike[str], table: str | None = None, **options: Unpack[Shown]) -> None:
        """Write the masks into a folder, in the format of the input. A name such as "a.docx" saves the tables."""
        if extension_of(path) in FORMATS or table is not None:
            return super().save(path, table, **options)
        folder = Path(path)
        if any(folder.resolve().is_relative_to(given.resolve()) for given in self._images.folders):
            raise AgreementError(f"{path} lies in the input, where it would pass for a rater.", code="output-is-input")
        firsts = {subject: own[0].path for subject, own in self._images.drawings.items()}
        targets = {one: f"{show(one)}{image_suffix(first) if first else '.npy'}" for one, first in firsts.items()}
        inputs = {one.path.resolve() for own in self._images.drawings.values() for one in own if one.path}
        if folder.resolve() in {one.parent for one in inputs}:
            raise AgreementError(f"{path} holds a rater's masks. Choose another folder.", code="output-is-input")
        for subject, name in targets.items():
            if Path(name).name != name:
                raise AgreementError(f"The subject {quote(subject)} cannot be the name of a file.", code="cannot-write")
            if os.path.lexists(folder / name):
                # It may be somebody's own outline, or a consensus that was corrected by hand.
                raise AgreementError(
                    f"{folder / name} exists. Choose another folder, or empty this one.", code="cannot-write"
                )
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise AgreementError(f"Cannot write {path}: {error.strerror}.", code="cannot-write") from None
        for subject, first in firsts.items():
            voxels = self.masks[subject]
            write_whole(folder / targets[subject], image_like(first, voxels) if first else _as_npy(voxels))
        return None


def _as_npy(voxels: Array) -> bytes:
    np.save(content := io.BytesIO(), voxels)
    return content.getvalue()


def staple(marked: Bools, voxels: Floats) -> Floats:
    """Each pattern's chance of lying in the structure, from who `marked` it (raters, patterns) and its `voxels`.

    EM starts from the shares of the votes, and keeps the prior at their mean over the whole image.
    """
    inside, last = marked.mean(axis=0), np.zeros((2, len(marked)))
    prior = float(np.average(inside, weights=voxels))
    if not 0 < prior < 1:
        return np.asarray(inside)
    for _ in range(_ITERATIONS):
        rates = _rates(marked, voxels, inside)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            (hit, passed), (missed, alarmed) = np.log(rates)[..., None], np.log1p(-rates)[..., None]
            odds = np.where(marked, hit - alarmed, missed - passed).sum(axis=0) + np.log(prior / (1 - prior))
            inside = np.where(voxels > 0, np.nan_to_num(1 / (1 + np.exp(-odds))), 0)
        if not np.abs(rates - last).max() >= _SETTLED:
            break
        last = rates
    return np.asarray(inside)


def _rates(marked: Bools, voxels: Floats, inside: Floats) -> Floats:
    """Each rater's sensitivity and specificity."""
    with np.errstate(invalid="ignore"):
        found = [side @ own / own.sum() for side, own in ((marked, voxels * inside), (~marked, voxels * (1 - inside)))]
    return np.minimum(found, 1.0)


def _decided(scene: Scene, labels: list[int], by_vote: bool) -> tuple[Ints, Floats, Bools]:
    """Each pattern's label, the support for each label (labels, patterns), and the patterns with a tied vote."""
    values, voxels = scene.patterns
    if by_vote:
        votes = np.array([np.isin(values, labels, invert=True), *(values == label for label in labels)]).sum(axis=1)
        is_tied = (votes == votes.max(axis=0)).sum(axis=0) > 1
        won = votes.argmax(axis=0) * ~is_tied
        return np.array([0, *labels], values.dtype)[won], (won == np.arange(1, len(votes))[:, None]) * 1.0, is_tied
    chances = np.array([np.full(len(voxels), 0.5), *(staple(values == label, voxels) for label in labels)])
    return np.array([0, *labels], values.dtype)[chances.argmax(axis=0)], chances[1:], np.zeros(len(voxels), bool)


def mask_consensus(ratings: Ratings, by_vote: bool) -> MaskConsensus:
    first: Mask = ratings.scale.labels[0]
    images, packed, subjects, raters, tied = first.images, {}, [], [], 0
    for subject, scene in images.scenes():
        labels = [label for label in scene.labels if first.labels is None or label in first.labels]
        (values, voxels), (decided, support, is_tied) = scene.patterns, _decided(scene, labels, by_vote)
        _, pattern, lengths = scene.runs
        starts = np.flatnonzero(np.diff(decided[pattern[:-1]].astype(int), prepend=-1))
        runs = decided[pattern[starts]], np.add.reduceat(lengths[:-1], starts)
        packed[subject], tied = _Packed(*runs, scene.box, scene.shape, scene.grid), tied + round(voxels[is_tied].sum())
        for label, inside in zip(labels, support, strict=True):
            marked, size = values == label, round(voxels @ (decided == label))
            disputed = round(voxels @ (marked.any(axis=0) & ~marked.all(axis=0)))
            subjects.append((subject, label, len(values), size, disputed))
            rates = zip(images.drawings[subject], *_rates(marked, voxels, inside).tolist(), strict=True)
            raters += [(subject, label, drawing.rater, *own) for drawing, *own in rates]
    notices, method = list(ratings.notices), "majority vote" if by_vote else "STAPLE"
    if pairs := sum(len(own) == 2 for own in images.drawings.values()):
        sentence = (
            f"With two raters nothing shows who is right, so on {count(pairs, 'subject')} the consensus is in general "
            "only what both drew."
        )
        notices.append(warning("two-raters", sentence))
    if tied:
        sentence = f"The vote is tied on {count(tied, 'voxel')}, which became background."
        notices.append(note("ties", sentence, Remedy("To weigh the raters by their errors, use", method="auto")))
    tables = {
        "subjects": Table(("subject", "label", "raters", "voxels", "disputed"), subjects, "The consensus masks"),
        "raters": Table(("subject", "label", "rater", "sensitivity", "specificity"), raters, "Raters against them"),
    }
    shown = [table.head(_SHOWN) for table in tables.values()]
    report = Report(ratings.facts(Method=method), tables, tuple(notices), shown, sources=ratings.sources)
    return MaskConsensus(_Masks(packed), method, tuple(notices), report, images)
