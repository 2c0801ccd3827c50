"""The browser app: a front end with no statistics or reading rules of its own."""
