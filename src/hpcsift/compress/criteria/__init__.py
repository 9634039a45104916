"""What decides whether a message is compressed, and with which codec. It is imported inside users' ranks."""
