"""Seeded simulations of how often intervals cover and verdicts err."""
