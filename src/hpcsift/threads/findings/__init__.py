"""What the clusters mean: what sets each apart, and what it costs."""
