"""The published data sets: their download, and their files."""
