"""Judging a metric: held-out scores, the hints that it fits worst, and calibration."""
