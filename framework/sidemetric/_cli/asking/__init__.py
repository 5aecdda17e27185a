"""The parts of ``sidemetric ask``: its file, its screen, and the loop over questions."""
