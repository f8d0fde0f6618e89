"""What a saved state or a cache was made from: its pipeline, its callbacks and its files."""
