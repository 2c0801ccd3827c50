"""Variance components, by ANOVA on a complete grid or else by REML. See docs/methods.md, Variance components."""
