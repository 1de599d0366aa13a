"""Score any agent on a list of tasks."""
