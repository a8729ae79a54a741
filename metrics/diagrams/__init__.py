"""The numbers behind the charts, small whatever the row count."""
