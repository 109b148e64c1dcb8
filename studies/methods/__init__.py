"""What the studies compute with, apart from truthlab itself."""
