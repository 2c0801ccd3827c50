"""Helpers that know nothing of agreement."""
