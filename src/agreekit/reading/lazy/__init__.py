"""Tables that stay on their engine until they are reduced."""
