"""The result: the Metric, its report and its file."""
