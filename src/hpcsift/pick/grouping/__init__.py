"""Which measured things compete, and under what names. Things that differ in any other field never meet."""
