"""The checks and the quiz of each lesson. The tasks and solutions are in `notebooks/solutions/`."""
