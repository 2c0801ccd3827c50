"""What the cells of a table mean: labels, numbers, gaps and ids."""
