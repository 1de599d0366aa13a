"""The call to a live server, and the ways in which providers differ."""
