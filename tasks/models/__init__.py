"""Building, training and scoring models."""
