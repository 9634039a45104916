"""From addresses in a binary to names, files and lines, and back."""
