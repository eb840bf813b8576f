"""Persistent data: the SQLite stores, model directories and atomically written output files."""
