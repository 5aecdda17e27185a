"""From columns to working coordinates: scaling, the span of the data, and kernels."""
