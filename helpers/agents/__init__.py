"""The robust versions of what the lessons build by hand. Nothing here knows which backend answers."""
