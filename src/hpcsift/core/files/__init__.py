"""Opening, recognising and writing files."""
