"""Inter-rater agreement with missing ratings."""

from pathlib import Path

from agreekit import simulate
from agreekit.analyses.compare import Comparison, compare
from agreekit.analyses.diagnose import Diagnosis, diagnose
from agreekit.analyses.judge import Judgement, judge
from agreekit.analyses.plan import Plan, plan
from agreekit.data.ratings import Ratings
from agreekit.errors import AgreementError, AgreementWarning, ConvergenceError, LimitError, NotIdentifiedError
from agreekit.estimators.cat_fiml import CatFIML
from agreekit.estimators.fleiss_cuzick import FleissCuzick
from agreekit.estimators.ipw import IPW
from agreekit.estimators.latent_class import LatentClass
from agreekit.estimators.nt_fiml import NtFIML
from agreekit.estimators.pairwise import Pairwise
from agreekit.inference.result import Result
from agreekit.measures.cronbach import cronbach_alpha
from agreekit.measures.kappa import kappa
from agreekit.measures.krippendorff import krippendorff_alpha
from agreekit.output import plot
from agreekit.output.page import report
from agreekit.reading.api import read

__version__ = "0.1.0"

EXAMPLE = Path(__file__).parent / "examples" / "simulated_severity.csv"
"""Simulated ratings of severity (none, mild, moderate, severe) by five raters, with gaps."""

__all__ = [
    "EXAMPLE",
    "IPW",
    "AgreementError",
    "AgreementWarning",
    "CatFIML",
    "Comparison",
    "ConvergenceError",
    "Diagnosis",
    "FleissCuzick",
    "Judgement",
    "LatentClass",
    "LimitError",
    "NotIdentifiedError",
    "NtFIML",
    "Pairwise",
    "Plan",
    "Ratings",
    "Result",
    "compare",
    "cronbach_alpha",
    "diagnose",
    "judge",
    "kappa",
    "krippendorff_alpha",
    "plan",
    "plot",
    "read",
    "report",
    "simulate",
]
