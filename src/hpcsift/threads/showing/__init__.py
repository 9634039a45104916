"""The plots of the view: which there are, and their titles and captions."""
