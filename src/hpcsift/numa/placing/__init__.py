"""Ways of placing pages, and how good each is."""
