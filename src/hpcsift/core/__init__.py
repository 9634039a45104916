"""What all five analyses share: errors, units, results, files, tables and compute."""
