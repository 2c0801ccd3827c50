import pathlib

from . import simulate as simulate
from .analyses.compare import Comparison as Comparison
from .analyses.compare import compare as compare
from .analyses.conflicts import Conflicts as Conflicts
from .analyses.conflicts import conflicts as conflicts
from .analyses.consensus import Consensus as Consensus
from .analyses.consensus import consensus as consensus
from .analyses.crosstab import Crosstab as Crosstab
from .analyses.crosstab import crosstab as crosstab
from .analyses.diagnose import Diagnosis as Diagnosis
from .analyses.diagnose import diagnose as diagnose
from .analyses.groups import Grouped as Grouped
from .analyses.groups import by_group as by_group
from .analyses.inspection import Inspection as Inspection
from .analyses.inspection import inspect as inspect
from .analyses.judge import Judgement as Judgement
from .analyses.judge import judge as judge
from .analyses.judge.alt_test import AltTest as AltTest
from .analyses.judge.alt_test import alt_test as alt_test
from .analyses.judge.criteria import ByCriterion as ByCriterion
from .analyses.plan import Plan as Plan
from .analyses.plan import plan as plan
from .analyses.table import AgreementTable as AgreementTable
from .analyses.table import table as table
from .data.ratings import Ratings as Ratings
from .data.study import Study as Study
from .estimators.cat_fiml import CatFIML as CatFIML
from .estimators.fleiss_cuzick import FleissCuzick as FleissCuzick
from .estimators.gwet import Gwet as Gwet
from .estimators.ipw import IPW as IPW
from .estimators.latent_class import LatentClass as LatentClass
from .estimators.nt_fiml import NtFIML as NtFIML
from .estimators.nt_fiml_cs import NtFIMLCS as NtFIMLCS
from .estimators.pairwise import Pairwise as Pairwise
from .measures.bland_altman import bland_altman as bland_altman
from .measures.cronbach import cronbach_alpha as cronbach_alpha
from .measures.icc import icc as icc
from .measures.kappa import kappa as kappa
from .measures.kendall import kendall_w as kendall_w
from .measures.krippendorff import krippendorff_alpha as krippendorff_alpha
from .measures.objects import object_agreement as object_agreement
from .measures.result import Result as Result
from .messages.errors import AgreementError as AgreementError
from .messages.errors import AgreementWarning as AgreementWarning
from .messages.errors import ConvergenceError as ConvergenceError
from .messages.errors import LimitError as LimitError
from .messages.errors import NotIdentifiedError as NotIdentifiedError
from .messages.notices import Notice as Notice
from .messages.notices import Remedy as Remedy
from .output import plot as plot
from .output.report import report as report
from .reading.api import read as read
from .reading.api import read_study as read_study
from .results.report import Report as Report

__version__: str
EXAMPLE: pathlib.Path
EXAMPLE_STUDY: pathlib.Path
