"""The C that the recorder and the shim share: seeing allocations and threads."""
