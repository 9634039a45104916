"""Moving a coded message from one rank to another."""
