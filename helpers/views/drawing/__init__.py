"""Lay out boxes and arrows, and paint them."""
