"""The phases and the periods of a channel, by the Hilbert-Huang transform."""
