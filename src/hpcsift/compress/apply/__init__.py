"""`compress run`: compression for programs that cannot be changed."""
