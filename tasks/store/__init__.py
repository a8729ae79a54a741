"""Run folders, their history and their index."""
