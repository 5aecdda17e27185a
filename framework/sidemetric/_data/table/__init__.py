"""The table of hints that the command line hands to a constraint. It knows nothing of file formats."""
