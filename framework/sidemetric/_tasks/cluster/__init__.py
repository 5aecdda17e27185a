"""Clustering under hints: the hints as a graph, the search for labels that keep them, and k-means around it."""
