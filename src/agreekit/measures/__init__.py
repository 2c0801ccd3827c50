"""The families of coefficients. Importing one registers it in `base.MEASURES`."""

from agreekit.measures import bland_altman, cronbach, gstudy, icc, kappa, kendall, krippendorff, masks, objects, timed

__all__ = ["bland_altman", "cronbach", "gstudy", "icc", "kappa", "kendall", "krippendorff", "masks", "objects", "timed"]
