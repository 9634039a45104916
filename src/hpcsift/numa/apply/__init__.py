"""Running a program as a plan says: a preloaded shim binds each planned site's pages and pins the threads."""
