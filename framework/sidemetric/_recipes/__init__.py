"""The formulation interface, and the splitting, scoring and tuning that settle a formulation's settings."""
