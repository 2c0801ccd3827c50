"""Estimators of the observed disagreement and the margins. None of them computes a coefficient."""

from agreekit.errors import AgreementError
from agreekit.estimators.base import Estimator
from agreekit.estimators.cat_fiml import CatFIML
from agreekit.estimators.fleiss_cuzick import FleissCuzick
from agreekit.estimators.ipw import IPW
from agreekit.estimators.latent_class import LatentClass
from agreekit.estimators.nt_fiml import NtFIML
from agreekit.estimators.pairwise import Pairwise
from agreekit.text import unknown

ESTIMATORS: dict[str, type[Estimator]] = {
    kind.name: kind for kind in (IPW, Pairwise, FleissCuzick, CatFIML, NtFIML, LatentClass)
}


def named_estimator(estimator: str | Estimator) -> Estimator | None:
    """None stands for "auto"."""
    if isinstance(estimator, Estimator):
        return estimator
    name = str(estimator).lower().replace("-", "_")
    if name == "auto":
        return None
    if name not in ESTIMATORS:
        raise AgreementError(unknown("estimator", estimator, ["auto", *ESTIMATORS]))
    return ESTIMATORS[name]()
