"""Comparing the models and reaching a verdict."""
