"""Stage 2, the frame: the map from the user's columns to working coordinates."""
