"""Spoil each solution in many small ways, and see whether its check notices."""
