"""What is minimised: losses, structures, the problem, and the bound on its optimum."""
