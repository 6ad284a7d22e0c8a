"""A validated configuration becomes a plan: a list of runs, and the tables that select them."""
