"""What every result is made of, whichever format it is written in."""
