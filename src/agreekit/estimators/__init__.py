"""Estimators of the observed disagreement and the margins. None of them computes a coefficient."""

from collections.abc import Sequence

from agreekit._util.text import unknown
from agreekit.estimators.base import Estimator
from agreekit.estimators.cat_fiml import CatFIML
from agreekit.estimators.ipw import IPW
from agreekit.estimators.latent_class import LatentClass
from agreekit.estimators.nt_fiml import NtFIML
from agreekit.estimators.nt_fiml_cs import NtFIMLCS
from agreekit.estimators.pooled import FleissCuzick, Gwet, Pairwise
from agreekit.estimators.two_phase import TwoPhase
from agreekit.messages.errors import AgreementError

ESTIMATORS: dict[str, type[Estimator]] = {
    kind.name: kind for kind in (IPW, Pairwise, FleissCuzick, Gwet, CatFIML, NtFIML, NtFIMLCS, LatentClass, TwoPhase)
}


def named_estimator(estimator: str | Estimator, choices: Sequence[str] = ("auto", *ESTIMATORS)) -> Estimator | None:
    """None stands for "auto"."""
    name = estimator.name if isinstance(estimator, Estimator) else str(estimator).lower().replace("-", "_")
    if name not in choices:
        raise AgreementError(unknown("estimator", name, choices))
    return estimator if isinstance(estimator, Estimator) else None if name == "auto" else ESTIMATORS[name]()
