"""What a family of coefficients declares, so that one function can run any of them."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast, get_args

from agreekit._util.text import capital
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.inference.delta import Coefficient
from agreekit.inference.intervals import OwnRules
from agreekit.inference.resampling import Refit
from agreekit.inference.sample import Sample
from agreekit.measures.lists import ListsAs
from agreekit.measures.result import Result
from agreekit.measures.setting import Setting
from agreekit.messages.notices import Notice, Remedy
from agreekit.messages.options import Option
from agreekit.reading.api import Expected, as_ratings
from agreekit.reading.lazy.ratings import LazyRatings
from agreekit.results.blocks import Block, Grid

_SHOWN_ROWS = 12
_FORMS = {bool: "flag", int: "number", float: "real"}


class Citation(NamedTuple):
    key: str
    reference: str


@dataclass(frozen=True)
class Measured:
    """The first coefficient is the headline. `disagreement` is NaN where observed agreement has no meaning."""

    coefficients: dict[str, Coefficient]
    disagreement: float = math.nan
    notices: tuple[Notice, ...] = ()
    convergence: Mapping[str, Any] | None = None
    rules: OwnRules | None = None
    # Where the measure's usual reason for an undefined value is not the one.
    why_undefined: str | None = None


class Model(Refit):
    """Everything that fixes the coefficients except the ratings, so that resamples can be fitted alike."""

    @abstractmethod
    def measure(self, stores: tuple[Store, ...]) -> Measured: ...

    def unweighted(self) -> "Model | None":
        """The model whose disagreement is the share of pairs of ratings that differ, if there is one."""
        return None

    def __call__(self, stores: tuple[Store, ...]) -> dict[str, Coefficient]:
        return self.measure(stores).coefficients


@dataclass(frozen=True)
class Method:
    """What a measure chose to run on these ratings, and what it has to say about that choice."""

    title: str
    estimator: str
    weight: str
    sample: Sample
    model: Model
    notices: Sequence[Notice] = ()
    g: int = 2
    gaps_p_value: float = math.nan


class Section(NamedTuple):
    """`findings` are sentences with further figures, and `methods` say how the blocks came about."""

    blocks: Sequence[Block]
    findings: Sequence[str] = ()
    methods: Sequence[str] = ()


def without_citations(text: str) -> str:
    return re.sub(r" \([^()]+, \d{4}\)", "", text)


def option(default: Any, help: str, **more: Any) -> Any:
    """A field of a measure that users may set. `more` has further parts of an `Option`, such as its label."""
    return field(default=default, metadata={"help": help, **more})


class Measure(ABC):
    """A family of coefficients: a frozen dataclass whose `option` fields are the user's, passed to `register`.

    Its docstring is the help of its command. docs/development.md says what is made from each part.
    """

    # Of its command, of its function in the package, and as it stands in a sentence.
    name: ClassVar[str]
    function: ClassVar[str]
    in_a_sentence: ClassVar[str]
    # The names that `coefficient` takes, each with the coefficient that it picks. None is the headline.
    coefficients: ClassVar[Mapping[str, str | None]]
    # The values of `Scale.kind` that it takes, and those on which it is used unless the user names another.
    kinds: ClassVar[tuple[str, ...]]
    default_for: ClassVar[tuple[str, ...]] = ()
    citations: ClassVar[tuple[Citation, ...]] = ()
    # The title of its table in a journal, and a sentence on what its values mean.
    caption: ClassVar[str] = "Agreement between raters"
    meaning: ClassVar[str] = ""
    expected: ClassVar[Expected] = Expected()
    result: ClassVar[type[Result]] = Result
    # Its result's tables beside that of the coefficients.
    tables: ClassVar[tuple[str, ...]] = ()
    # The options of every command that have no meaning for it.
    lacks: ClassVar[tuple[str, ...]] = ()
    # Its own coefficient for a rater's sessions. Without one, the sessions take the place of the raters.
    within: ClassVar[str | None] = None
    # Whether sessions and tasks are part of its model, which then needs no second rater and holds for other levels.
    has_facets: ClassVar[bool] = False
    takes_gaps: ClassVar[bool] = True
    # Whether the order of the raters is of no account.
    is_symmetric: ClassVar[bool] = True
    why_undefined: ClassVar[str] = (
        "the ratings do not vary, so chance alone gives full agreement and there is none left to explain"
    )

    @classmethod
    def options(cls) -> dict[str, Field[Any]]:
        return {one.name: one for one in fields(cast(Any, cls)) if one.metadata}

    @classmethod
    def described(cls, name: str) -> Option:
        """One of its options. The field's name and type stand in for a label and a form that it does not state."""
        one = cls.options()[name]
        form = next((form for kind, form in _FORMS.items() if kind in (one.type, *get_args(one.type))), "text")
        stated: dict[str, Any] = {"label": capital(name.replace("_", " ")), "form": form, **one.metadata}
        return Option(**stated)

    @classmethod
    def takes(cls, name: str, value: Any) -> bool:
        """Whether an option that was given for a whole analysis has an effect on this measure."""
        return name in cls.options()

    @classmethod
    def takes_volumes(cls) -> bool:
        """Whether it is only for numbers, so that to ask for it on masks is to ask about their volumes."""
        return "measurement" in cls.kinds and "nominal" not in cls.kinds

    @classmethod
    def suited(cls, kind: str, **options: Any) -> Self:
        """With options that it `takes`, and for the others what suits this kind of scale."""
        return cls(**options)

    def completed(self, saved: Mapping[str, Any]) -> Self:
        """With a study file's choices in the place of its own defaults."""
        return self

    def read(self, data: Any, cluster: Any) -> Ratings:
        return as_ratings(data, cluster, self.reduce, self.expected)

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        """One of the fit's coefficients, as a table names it."""
        return name

    @classmethod
    @abstractmethod
    def in_words(cls, fit: Result, name: str) -> str:
        """It completes "Agreement was measured with ...". A citation's key stands in brackets."""

    @classmethod
    def footnote(cls, fit: Result, name: str) -> str:
        return capital(without_citations(cls.in_words(fit, name)))

    @classmethod
    def method_sentences(cls, fits: Sequence[Result]) -> list[str]:
        """What else a methods section must say about these fits."""
        return []

    @classmethod
    def section(cls, fit: Result, level: float, is_alone: bool) -> Section:
        """Its part of a report. Unless it `is_alone`, the agreement table has its headline already."""
        tables = fit.to_report(level).shown if is_alone or len(fit.coefficients) > 1 else ()
        return Section([Grid.of(table, level, _SHOWN_ROWS) for table in tables])

    @abstractmethod
    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        """Check the options against the ratings, and settle how two ratings are compared."""

    @abstractmethod
    def method(self, setting: Setting) -> Method: ...

    def default_interval(self, setting: Setting) -> str:
        return setting.default_interval

    @property
    def takes_unsorted(self) -> bool:
        """Whether it can work on measurements that were never sorted: see `Scale.unsorted`."""
        return False

    @property
    def minds_skew(self) -> bool:
        """Whether a long tail of large measurements would make its interval too short."""
        return True

    @property
    def compares_lists(self) -> ListsAs | None:
        """How its options say that cells with lists are compared, if they do."""
        return None

    @property
    def takes_marks(self) -> bool:
        """Whether it can compare spans and boxes."""
        return "spans" in self.kinds

    def reduce(self, lazy: LazyRatings) -> Ratings:
        return lazy.reduced(by_rater=True)

    def for_grades(self) -> "tuple[Measure, Remedy] | None":
        """The same measure with credit for near misses, and the option that asks for it."""
        return None


MEASURES: dict[str, type[Measure]] = {}
Family = TypeVar("Family", bound=type[Measure])


def register(family: Family) -> Family:
    """The commands, `table`, `compare`, the report and the app all go by this list."""
    MEASURES[family.name] = family
    return family
