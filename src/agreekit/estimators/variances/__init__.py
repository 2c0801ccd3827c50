"""Variance components for a subject and up to three more factors: by ANOVA on a complete grid, or else by REML.

docs/methods.md describes both, under Variance components.
"""
