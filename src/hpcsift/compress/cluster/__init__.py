"""The cluster as a person describes it: its file, its presets, its form, and what one rank gets of its links."""
