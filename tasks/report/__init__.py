"""The HTML report, drawn from a stored result alone."""
