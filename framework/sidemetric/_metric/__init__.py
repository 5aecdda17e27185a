"""Stage 6, the result: the Metric, its report and its file."""
