"""Users' tables and labels become arrays and ranks, for data sets and metrics alike."""
