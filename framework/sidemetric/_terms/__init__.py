"""Stage 3, terms: constraints lower themselves to pulls, pushes and pair losses on named rows."""
