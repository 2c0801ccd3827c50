"""What there is to tell the user: errors, notices, and options as they are typed."""
