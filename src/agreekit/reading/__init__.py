"""From bytes to tables, and from tables to coded ratings."""
