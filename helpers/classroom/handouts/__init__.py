"""`copy` and `pack`: give learners the course."""
