"""From estimates to a winner, a shortlist, or no verdict."""
