"""Stage 4, the problem: terms and coordinates become the one form that every solver reads."""
