"""The result for timed codes, with its tables by code and by recording, and its picture of the timelines."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from agreekit._util.arrays import binned, ratio
from agreekit.data.rater_pairs import RaterPairs
from agreekit.inference.evidence import Evidence
from agreekit.measures.result import Intervals, Result
from agreekit.measures.timed.durations import TICKS, Recording, recordings_of
from agreekit.measures.timed.model import KAPPA, TimedModel
from agreekit.messages.errors import AgreementError
from agreekit.results.pictures import AS_TEXT, Picture, label_ticks, shortened
from agreekit.results.report import Report, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOTHING = "(nothing)"
_SHOWN, _DRAWN, _CODERS_DRAWN, _COLOURS = 12, 6, 8, 10


@dataclass(frozen=True, repr=False, eq=False)
class TimedResult(Result):
    """A `Result` whose `tables` also give the figures for the `codes`, and the `recordings` by disagreement."""

    @property
    def _model(self) -> TimedModel:
        assert isinstance(self._evidence.refit, TimedModel)
        return self._evidence.refit

    @property
    def tolerance(self) -> float | None:
        """How far apart two onsets may be and still match."""
        return self._model.tolerance

    @property
    def clusters(self) -> int | None:
        """Only those that the user named, although the intervals always take a recording for one."""
        return super().clusters if self._given.identity.clusters is not None and len(self._coded[0]) > 1 else None

    @cached_property
    def _coded(self) -> tuple[list[Recording], tuple[str, ...]]:
        return recordings_of(self._given.take(self._given.store.sizes > 1))

    def _suits_benchmarks(self, name: str) -> bool:
        return name == KAPPA

    def _gaps_in_words(self) -> str | None:
        return super()._gaps_in_words() and "Each recording was compared among the coders who coded it"

    def _check_comparable(self, other: Result) -> None:
        if isinstance(other, TimedResult) and len({self.tolerance, other.tolerance} - {None}) > 1:
            raise AgreementError("These fits match events with different tolerances. Use one.", code="bad-option")

    def _by_code(self, level: float) -> Table:
        """The intervals are adjusted ones, for these raters."""
        sample, found, rows = self._evidence.sample, self._model.durations, []
        shares, events = (
            ratio(found.marked.sum(axis=0), found.length.sum()),
            [*map(round, found.events.sum(axis=0)), None],
        )
        for place, code in enumerate((*self._coded[1], NOTHING)):
            model = replace(self._model, columns=slice(place, place + 1))
            own = Evidence.of(sample, model(sample.stores), model, "adjusted")
            figures: list[tuple[float | None, ...]] = [
                (own.points[name][0].estimate, *ends) for name, ends in own.intervals("adjusted", level).items()
            ]
            if events[place] is None:
                figures[1:] = [(None, None, None)] * (len(figures) - 1)
            rows.append((code, events[place], float(shares[place]), *(value for three in figures for value in three)))
        names = [
            f"{name}{end}" for name in ("kappa", "F1")[: len(self.coefficients)] for end in ("", "_lower", "_upper")
        ]
        return Table(
            ("code", "events", "share_of_time", *names),
            [rows[at] for at in np.argsort(-shares, kind="stable")],
            "By code, longest first",
        )

    @cached_property
    def _disagreement(self) -> list[float]:
        """For each recording, the share of its time for which two coders differ on any code."""
        store, found = self._evidence.sample.store, self._model.durations
        pairs = RaterPairs.of(store)
        apart = found.apart_on_any[np.searchsorted(found.keys, pairs.keys(len(found.length)))]
        row, size = pairs.row * (len(self._coded[0]) > 1), len(self._coded[0])
        return list(ratio(binned(row, apart, size), binned(row, found.length[pairs.cells[0]], size)).tolist())

    @cached_property
    def _most_disputed(self) -> list[tuple[Recording, float]]:
        return sorted(zip(self._coded[0], self._disagreement, strict=True), key=lambda item: -item[1])

    def _by_recording(self) -> Table:
        rows = [(one.name, len(one.raters), one.length / TICKS, apart) for one, apart in self._most_disputed]
        return Table(("recording", "raters", "length", "disagreement"), rows, "By recording, most disputed first")

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report = super().to_report(level, method, **options)
        tables = {"codes": self._by_code(level), "recordings": self._by_recording()}
        return self._with_breakdown(report, tables, _SHOWN, {}, tolerance=self.tolerance)

    def _picture(self, intervals: Intervals | None = None) -> Picture:
        shown, codes = [one for one, _ in self._most_disputed[:_DRAWN]], self._coded[1]
        which = "" if len(shown) == len(self._coded[0]) else f", in the {len(shown)} most disputed recordings"
        lines = sum(min(len(one.raters), _CODERS_DRAWN) for one in shown)
        if any(len(one.raters) > _CODERS_DRAWN for one in shown):
            which += f", for the first {_CODERS_DRAWN} coders of each"
        draw = partial(_draw_timelines, shown, codes, self._given.raters or ())
        return Picture(draw, 1.4 + 0.32 * lines, f"What each coder marked{which}. Grey is time with no code.", 8.0)


def _draw_timelines(recordings: list[Recording], codes: tuple[str, ...], raters: tuple[str, ...], ax: "Axes") -> None:
    from matplotlib import colormaps
    from matplotlib.patches import Patch

    # The commonest codes get a colour each. Grey is left out, since it stands for no code.
    uses = np.bincount(np.concatenate([own[:, 0] for one in recordings for own in one.segments]), minlength=len(codes))
    named = sorted(code for code in np.argsort(-uses, kind="stable")[: _COLOURS - 1].tolist() if uses[code])
    colours = dict(zip(named, (colormaps["tab10"](at) for at in range(_COLOURS) if at != 7), strict=False))
    names: list[str] = []
    for recording in recordings:
        if names:
            ax.axhline(len(names) - 0.5, color="0.4", linewidth=0.6)
        for rater, segments in list(zip(recording.raters, recording.segments, strict=True))[:_CODERS_DRAWN]:
            top, lanes = len(names) - 0.36, _lanes(segments)
            ax.broken_barh([(0, recording.length / TICKS)], (top, 0.72), color="0.92", linewidth=0)
            height = 0.72 / (lanes.max(initial=0) + 1)
            for code, lane in sorted(set(zip(segments[:, 0].tolist(), lanes.tolist(), strict=True))):
                own = segments[(segments[:, 0] == code) & (lanes == lane), 1:] / TICKS
                bars = [(start, stop - start) for start, stop in own.tolist()]
                # The outline keeps an event with no duration in sight.
                ax.broken_barh(bars, (top + lane * height, height), color=colours.get(code, "0.2"), linewidth=0.4)
            names.append(f"{shortened(recording.name)}: {shortened(raters[rater])}")
    label_ticks(ax.yaxis, names, 40)
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="Time or position")
    keys: list[tuple[str, Any]] = [(shortened(codes[code]), colour) for code, colour in colours.items()]
    keys += [("other codes", "0.2")] if np.count_nonzero(uses) > len(keys) else []
    handles = [Patch(color=colour) for _, colour in keys]
    legend = ax.legend(handles, [name for name, _ in keys], loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set(**AS_TEXT)


def _lanes(segments: np.ndarray) -> np.ndarray:
    """A lane for each segment, so that none hides another."""
    lanes, ends = np.zeros(len(segments), dtype=np.intp), list[int]()
    for place in np.argsort(segments[:, 1], kind="stable").tolist():
        _, start, stop = segments[place].tolist()
        lanes[place] = lane = next((at for at, end in enumerate(ends) if end <= start), len(ends))
        ends[lane : lane + 1] = [stop]
    return lanes
