"""Tables of scores and errors."""
