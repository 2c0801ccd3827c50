"""The data model: coded ratings, their scale, and sums over them."""
