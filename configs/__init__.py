"""The schema of a config file, and the example configs with their data."""
