"""Checks on the data and the models, each with a stable code."""
