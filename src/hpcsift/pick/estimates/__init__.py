"""From noisy times to one estimate for each candidate."""
