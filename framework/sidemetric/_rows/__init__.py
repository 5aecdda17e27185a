"""Stage 1, items: one seam for reading rows and blocks, whatever holds them."""
