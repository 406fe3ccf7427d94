"""Files as light fields, labels and disparity."""
