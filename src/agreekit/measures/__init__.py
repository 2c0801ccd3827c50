"""The coefficient families, each in one file."""
