"""The delta method, intervals, tests and resampling."""
