"""Recording which thread uses which page: hooks that the compiler calls, and a preloaded library that counts."""
