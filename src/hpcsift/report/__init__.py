"""A Report, and its forms: terminal, page, notebook and saved folder."""
