"""Where the disagreement comes from: which raters, pairs, categories and subjects."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agreekit.analyses.diagnose_labels import MOST_CATEGORIES, category_tables, subject_table
from agreekit.analyses.diagnose_raters import MOST_PAIRED_RATERS, pair_table, rater_table
from agreekit.analyses.headline import Headline
from agreekit.analyses.tables import Tabled, as_text
from agreekit.data.scale import Values
from agreekit.errors import require_whole, warn_of_doubts
from agreekit.estimators import named_estimator
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level
from agreekit.inference.result import Result
from agreekit.kernels.weights import Weight
from agreekit.measures.kappa import fit_kappa
from agreekit.measures.prepare import Setting, checked_ratings, setting_for
from agreekit.text import option, printable

if TYPE_CHECKING:
    from polars import DataFrame

DIAGNOSE_ESTIMATORS = ("auto", "ipw", "fleiss_cuzick")
TITLES = {
    "raters": "Raters against the others, least agreeing first",
    "pairs": "Pairs of raters, least agreeing first",
    "categories": "Categories against the rest, least reliable first",
    "confusions": "Pairs of categories, most confused first",
    "subjects": "Most disputed subjects",
}
_PRINTED_ROWS = 10
_PRINTED_COLUMNS = 14


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Tabled):
    """Polars tables, each with its worst row first. A table that does not apply has no rows."""

    overall: Result
    raters: "DataFrame"
    pairs: "DataFrame"
    categories: "DataFrame"
    confusions: "DataFrame"
    subjects: "DataFrame"
    level: float
    notes: tuple[str, ...]

    @property
    def tables(self) -> Mapping[str, "DataFrame"]:
        return {name: getattr(self, name) for name in TITLES}

    def narrow(self, name: str) -> "DataFrame":
        """A table with no more label shares than fit on a page."""
        return self.table(name)[:, :_PRINTED_COLUMNS]

    def facts(self) -> dict[str, Any]:
        return {"overall": self.overall.to_dict(self.level)}

    def summary(self, rows: int = _PRINTED_ROWS) -> str:
        name = self.overall.coefficients[0]
        lower, upper = self.overall.confint(self.level)[name]
        heading = self.overall.summary(self.level).partition("\n\n")[0]
        parts = [
            f"{heading}\nOverall:   {printable(name)} {self.overall.estimate[name]:.4f} ({lower:.4f} to {upper:.4f})"
        ]
        parts += [
            f"{TITLES[key]}\n{as_text(self.narrow(key), rows)}" for key, table in self.tables.items() if len(table)
        ]
        return "\n\n".join(parts)


def diagnose(
    data: Any,
    *,
    estimator: str | Estimator = "auto",
    weight: Weight | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
    level: float = 0.95,
    top: int = 50,
) -> Diagnosis:
    """Break kappa down by rater, pair of raters, category and subject.

    The options are those of `kappa`; `estimator` is auto, ipw or fleiss_cuzick. `top` is how many subjects to list.
    """
    setting = setting_for(checked_ratings(data, categories, values, cluster), weight, has_values=values is not None)
    diagnosis = diagnose_setting(setting, named_estimator(estimator, DIAGNOSE_ESTIMATORS), level, top)
    warn_of_doubts(diagnosis.notes)
    return diagnosis


def diagnose_setting(setting: Setting, estimator: Estimator | None, level: float, top: int) -> Diagnosis:
    check_level(level)
    require_whole(top, 1, option("top"))
    store = setting.ratings.store
    headline = Headline(setting, fit_kappa(setting, estimator), level)
    notes = list(headline.fit.notes)
    if store.raters is not None and len(store.raters) > MOST_PAIRED_RATERS:
        notes.append(f"Pairs are listed only among the {MOST_PAIRED_RATERS} raters with the most ratings.")
    if store.categories > MOST_CATEGORIES and not setting.measurements:
        notes.append(f"Only the {MOST_CATEGORIES} commonest categories are listed.")
    if not setting.ratings.identity.names_rows:
        notes.append("Cross tables and lazy tables do not name their subjects, so none are listed.")
    tables = rater_table(headline), pair_table(headline), *category_tables(headline), subject_table(headline, top)
    return Diagnosis(headline.fit, *tables, level, tuple(notes))
