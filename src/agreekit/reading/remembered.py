"""What a study file knows of the data that it was saved from, against which later data are checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agreekit._util.text import count, listing, quote
from agreekit.data.labels import label_array
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note

MISFIT = "does-not-fit-study"
CHOICES = ("coefficient", "weight", "estimator", "interval")


@dataclass(frozen=True)
class Remembered:
    path: Path
    # The columns that the file names, and those of them that it leaves out.
    columns: frozenset[Any]
    ignored: frozenset[Any]
    raters: tuple[str, ...] | None
    by: tuple[str, ...]
    # By variable: `seen_as`, `labels`, `ordered` and the `CHOICES`.
    variables: Mapping[str, Mapping[str, Any]]
    # The variable that is being read.
    variable: str = ""

    def applied(self, ratings: Ratings, is_declared: bool) -> Ratings:
        """What was seen is no declaration, so it changes no result. It only keeps a later scale from drifting."""
        own, scale = self.variables.get(self.variable, {}), ratings.scale
        notices = self._on_what_is_new(ratings)
        if "labels" in own and not is_declared:
            self._require_known(scale, own["labels"], notices)
            if own.get("ordered") and scale.values is None:
                # The order of a table's headers is no statement about the scale, so a later table may have another.
                ratings = ratings.on_scale(own["labels"])
                scale = replace(ratings.scale, ranked=own.get("seen_as") == "ordinal")
        if own.get("seen_as") == "measurement" != scale.kind and not is_declared:
            if scale.numbers is None:
                raise AgreementError(f"{self._says} are measurements, but they are {scale.describe()}.", code=MISFIT)
            scale = replace(scale, stated_kind="measurement")
        choices = {name: own[name] for name in CHOICES if name in own}
        return replace(ratings, scale=scale, choices=choices).noting(notices)

    def on_lacking(self, variables: Sequence[str]) -> list[Notice]:
        if not (lacking := [name for name in self.variables if name not in variables]):
            return []
        sentence = f"These data lack {listing(map(quote, lacking), most=12)}, which {self.path.name} knows."
        return [note("lacking-variable", sentence)]

    @property
    def _says(self) -> str:
        return f"{self.path.name} says that the ratings of {quote(self.variable)}"

    def _require_known(self, scale: Scale, labels: list[Any], notices: list[Notice]) -> None:
        if len(new := scale.labels[Scale(label_array(labels)).places(scale.labels) < 0]):
            raise AgreementError(
                f"{self._says} are {listing(map(quote, labels), most=12)}, but these data also have "
                f"{listing(map(quote, dict.fromkeys(new.tolist())), most=12)}. Correct the data, or add what belongs "
                "on the scale to the labels in that file." + "".join(f" {one.sentence}" for one in notices),
                Remedy("If it is another spelling of a label, say so with", recode=...),
                Remedy("If it marks a gap, add", missing={self.variable: new[:12].tolist()}),
                code=MISFIT,
            )

    def _on_what_is_new(self, ratings: Ratings) -> list[Notice]:
        notices = []
        if self.variables and self.variable not in self.variables:
            notices.append(
                note("new-variable", f"{self.path.name} does not know {quote(self.variable)}, which is new.")
            )
        if self.raters is not None and (new := sorted({*(ratings.raters or ())} - {*self.raters})):
            sentence = f"The data have {count(len(new), 'rater')} whom {self.path.name} does not know ({listing(new)})."
            notices.append(note("new-rater", sentence))
        return notices
