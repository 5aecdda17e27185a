"""Matching records: from tables, through candidate pairs and their probabilities, to entities."""
