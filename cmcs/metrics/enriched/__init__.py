"""Zhang and Sugiyama's metrics: the four in `measures`, and their geometry."""
