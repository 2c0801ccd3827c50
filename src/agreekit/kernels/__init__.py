"""How much g ratings disagree, observed and by chance. Kernels never see a missing rating."""
