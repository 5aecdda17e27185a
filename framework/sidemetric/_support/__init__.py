"""What every stage shares: errors, array types, limits, threads and atomic writes."""
