"""Finding plugins: the pluggy hooks, entry points, and look-up by name."""
