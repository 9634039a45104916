"""The command line. An analysis is imported only inside the command that needs it."""
