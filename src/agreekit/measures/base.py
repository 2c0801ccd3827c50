"""What a family of coefficients declares, so that one function can run any of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from agreekit._util.arrays import Floats
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.inference.delta import Coefficient
from agreekit.inference.from_sums import FromSums
from agreekit.inference.intervals import OwnRules
from agreekit.inference.sample import Sample
from agreekit.measures.lists import ListsAs
from agreekit.measures.result import Result
from agreekit.measures.setting import Setting
from agreekit.messages.notices import Notice, Remedy
from agreekit.reading.api import Expected
from agreekit.reading.lazy.ratings import LazyRatings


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


class Model(ABC):
    """Everything that fixes the coefficients except the ratings, so that resamples can be fitted alike."""

    @abstractmethod
    def measure(self, stores: tuple[Store, ...]) -> Measured: ...

    def unweighted(self) -> "Model | None":
        """The model whose disagreement is the share of pairs of ratings that differ, if there is one."""
        return None

    @property
    def counts_work(self) -> bool:
        return False

    def without_each_rater(self, stores: tuple[Store, ...]) -> dict[str, Floats] | None:
        return None

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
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


class Measure(ABC):
    """A subclass is a frozen dataclass whose fields are the user's options, each with a default."""

    name: ClassVar[str]
    # The values of `Scale.kind` that it takes.
    kinds: ClassVar[tuple[str, ...]]
    citations: ClassVar[tuple[Citation, ...]]
    expected: ClassVar[Expected] = Expected()
    result: ClassVar[type[Result]] = Result
    takes_gaps: ClassVar[bool] = True
    # Whether the order of the raters is of no account.
    is_symmetric: ClassVar[bool] = True
    why_undefined: ClassVar[str] = (
        "the ratings do not vary, so chance alone gives full agreement and there is none left to explain"
    )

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
