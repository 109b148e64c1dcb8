"""What the markets mean by score, unit and utility; reward realizations; random streams."""
