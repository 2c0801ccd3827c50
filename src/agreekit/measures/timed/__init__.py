"""Agreement on codes that were applied to stretches of time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from types import MappingProxyType
from typing import Any, cast

from agreekit._util.text import count
from agreekit.data.marks import DRAWN, with_marks
from agreekit.data.ratings import Ratings
from agreekit.data.timelines import TIMED
from agreekit.estimators.base import subjects_with
from agreekit.kernels.losses import Nominal
from agreekit.measures.base import Citation, Measure, Method, Section, option, register
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS
from agreekit.measures.setting import Setting
from agreekit.measures.timed.durations import BLOCKS, Recording, measured, recordings_of
from agreekit.measures.timed.model import KAPPA, TimedModel
from agreekit.measures.timed.result import TimedResult
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.results.calls import public


@public
def time_agreement(data: Any, *, tolerance: float | None = None, cluster: Any = None) -> TimedResult:
    """Agreement on timed codes: kappa on exact durations, and how many events start together (event F1).

    Args:
        data: A `Study` or `Ratings` of timed codes, a table with a row for each segment, or a table whose cells are
            lists of (start, stop, code). None says that the coder did not code the recording.
        tolerance: How far apart two onsets may be and still match, in the unit of the times.
        cluster: A column, or one label per recording, that groups recordings which are not independent.

    Returns:
        A `Result` with "kappa" and, with a tolerance, "event F1". Its `tables` also have the "codes" and "recordings".

    Example:
        >>> import agreekit as ak
        >>> ann = [[(0, 4, "play"), (4, 10, "cry")]]
        >>> bo = [[(0, 5, "play"), (5, 10, "cry")]]
        >>> round(ak.time_agreement({"Ann": ann, "Bo": bo}), 2)
        0.8
    """
    return cast(TimedResult, run(Timed(tolerance), data, cluster=cluster))


@register
@dataclass(frozen=True)
class Timed(Measure):
    """Agreement on timed codes: kappa on exact durations, by code, and event F1."""

    name, function, in_a_sentence = "timed", "time_agreement", TIMED
    coefficients = MappingProxyType({"time kappa": KAPPA})
    kinds = default_for = (TIMED,)
    meaning = "Kappa on time is 1 if the coders mark the same codes at every moment, and 0 at chance."
    tables = ("codes", "recordings")
    lacks = (*FOR_LABELS, "counts", "crosstab", "values", "scale", "categories", "lazy", "box")
    result = TimedResult
    citations = (
        Citation(
            "Bakeman, Quera & Gnisci, 2009",
            "Bakeman, R., Quera, V., & Gnisci, A. (2009). Observer agreement for timed-event sequential data: A "
            "comparison of time-based and event-based algorithms. Behavior Research Methods, 41, 137-147.",
        ),
    )
    why_undefined = "no code takes up some of the time and not all of it"

    tolerance: float | None = option(None, "How far apart two onsets may be, in the unit of the times. Adds event F1.")

    def __post_init__(self) -> None:
        given = self.tolerance
        if given is not None and (isinstance(given, bool) or not (isinstance(given, Real) and 0 <= given < math.inf)):
            raise AgreementError(f"`tolerance` is a time from 0 up, but it is {given!r}.", code="bad-option")

    def read(self, data: Any, cluster: Any) -> Ratings:
        """Segments in cells look just like spans, and asking for this measure says which they are."""
        ratings = with_marks(super().read(data, cluster))
        if ratings.scale.kind not in DRAWN:
            raise AgreementError(
                "These ratings have no times, so kappa on time cannot compare them.",
                Remedy("If each row is a segment, read the table with", start=..., stop=...),
                code="wrong-kind",
            )
        is_spans = ratings.scale.kind == "spans"
        return replace(ratings, scale=replace(ratings.scale, stated_kind=TIMED)) if is_spans else ratings

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        return "Kappa on time" if name == KAPPA else f"Event F1, within {cast(TimedResult, fit).tolerance:g}"

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        if name == KAPPA:
            return (
                "kappa on time (Bakeman, Quera & Gnisci, 2009), from exact durations and pooled over a yes-or-no "
                "question for each code and one for unmarked time"
            )
        return (
            "event F1, which is not corrected for chance; events with the same code whose onsets were at most "
            f"{cast(TimedResult, fit).tolerance:g} apart, in the unit of the times, were matched one to one"
        )

    @classmethod
    def method_sentences(cls, fits: Sequence[Result]) -> list[str]:
        found = [cast(TimedResult, fit)._coded[0] for fit in fits]
        ends = {"its stated length" if one.has_length else "its last stop" for own in found for one in own}
        units = {"recordings" if len(own) > 1 else f"{BLOCKS} equal blocks of a single recording" for own in found}
        return [
            f"Each recording was taken to run from 0 to {' or '.join(sorted(ends))}.",
            f"The intervals for timed codes rest on the variation between {' or '.join(sorted(units))}.",
        ]

    @classmethod
    def section(cls, fit: Result, level: float, is_alone: bool) -> Section:
        figures, *others = super().section(fit, level, is_alone=True).blocks
        return Section([*([figures] if is_alone else []), cast(TimedResult, fit)._picture(), *others])

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        subjects_with(ratings.store, 2)
        if ratings.raters is None:
            raise AgreementError(
                "Kappa on time needs to know who coded what.", Remedy("Name that column in", rater=...)
            )
        ratings = replace(ratings, stores=(ratings.store.listed(),))
        return Setting(ratings, Nominal(ratings.scale.size), "time", measurements=False)

    def method(self, setting: Setting) -> Method:
        store = setting.ratings.store
        compared = setting.ratings.take(store.sizes > 1)
        recordings, codes = recordings_of(compared)
        sample, durations = measured(compared, recordings, len(codes), self.tolerance)
        model = TimedModel(durations, self.tolerance, slice(None))
        notices = list(self._notices(recordings, store.total(store.sizes == 1)))
        return Method("Kappa on exact durations", "durations", setting.weight, sample, model, notices)

    def _notices(self, recordings: Sequence[Recording], lone: float) -> Iterator[Notice]:
        if lone:
            yield note("rated-once", f"Left out {count(lone, 'recording')} that only one coder coded.")
        if unknown := sum(not one.has_length for one in recordings):
            sentence = f"Took {count(unknown, 'recording')} to end at the last stop. Unmarked time changes kappa."
            yield note("no-length", sentence, Remedy("To count all of it, read the table with", length=...))
        if all(2 * own[:, 1].min(initial=one.length) > one.length for one in recordings for own in one.segments):
            sentence = (
                "Nothing is marked in the first half of any recording, and that time counts as agreement. If the times "
                "are those of a clock, subtract the time at which each recording began."
            )
            yield warning("late-start", sentence)
        if merged := sum(one.merged for one in recordings):
            yield note("merged-segments", f"Merged {count(merged, 'segment')} into another of the same coder and code.")
        if points := sum(int((own[:, 1] == own[:, 2]).sum()) for one in recordings for own in one.segments):
            sentence = f"Kappa leaves out {count(points, 'event')} with no duration."
            remedies = [Remedy("To compare them by event F1, give a", tolerance=...)] if self.tolerance is None else []
            yield (warning if remedies else note)("point-events", sentence, *remedies)
        if len(recordings) == 1:
            sentence = f"With one recording, the interval rests on {BLOCKS} equal blocks of it and holds only for it."
            yield note("one-recording", sentence)
