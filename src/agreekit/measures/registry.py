"""Every family of coefficients. The conformance test and the methods paragraph go through this list."""

from agreekit.measures.base import Measure
from agreekit.measures.bland_altman import BlandAltman
from agreekit.measures.cronbach import Cronbach
from agreekit.measures.icc import Icc
from agreekit.measures.kappa import Kappa
from agreekit.measures.kendall import Kendall
from agreekit.measures.krippendorff import Krippendorff
from agreekit.measures.objects import Objects

MEASURES: dict[str, type[Measure]] = {
    measure.name: measure for measure in (Kappa, Krippendorff, Cronbach, Icc, BlandAltman, Kendall, Objects)
}
