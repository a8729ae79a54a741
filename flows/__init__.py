"""The ways in: the command line, the evaluation and prediction flows, and serving."""
