"""The Mesa model, and the compiled driver that gives the same outcomes in bulk."""
