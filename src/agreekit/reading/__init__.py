"""From files and tables in memory to a study."""
