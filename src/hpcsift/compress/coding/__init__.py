"""The codecs, and the bytes that they make of an array."""
