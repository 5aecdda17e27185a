"""The solver interface, the numerics that solvers share, and the verification of their answers."""
