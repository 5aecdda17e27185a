"""What the two cvxpy solvers share."""
