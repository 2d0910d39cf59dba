"""The SQLite file. This is the only package with SQL."""
