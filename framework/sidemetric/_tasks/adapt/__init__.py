"""Adapting stored embeddings to relevance judgements, for search."""
