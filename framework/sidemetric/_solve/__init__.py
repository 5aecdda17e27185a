"""Stage 5, solving and verifying: the solver interface, the core's own numerics, and the optimality gap."""
