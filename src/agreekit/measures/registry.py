"""Every family of coefficients. The conformance test and the methods paragraph go through this list."""

from agreekit.measures.base import Measure
from agreekit.measures.cronbach import Cronbach
from agreekit.measures.kappa import Kappa
from agreekit.measures.krippendorff import Krippendorff

MEASURES: dict[str, type[Measure]] = {measure.name: measure for measure in (Kappa, Krippendorff, Cronbach)}
