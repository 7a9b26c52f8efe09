"""`memspace serve`: prepares the database, then runs and watches web server, worker and scheduler."""
