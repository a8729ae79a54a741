"""The steps of a run: load, train, score, check, judge, store and report."""
