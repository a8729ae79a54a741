"""Unattended operation: the server, its deployments, guards and recovery."""
