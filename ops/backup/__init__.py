"""A backup is one zip file of every table and local artifact. It restores to SQLite or PostgreSQL alike."""
