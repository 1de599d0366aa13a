"""`export`: the course as web pages and slides."""
