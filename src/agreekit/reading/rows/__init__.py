"""Which rows of a table are its header, and which are its data."""
