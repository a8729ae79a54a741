"""Reading Parquet and forming the train and test splits."""
