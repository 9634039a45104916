"""The five analyses on generated data with a planted truth."""
