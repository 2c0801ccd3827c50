"""The delta method, intervals and the result."""
