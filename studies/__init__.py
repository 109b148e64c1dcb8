"""Studies made with truthlab. `python -m studies.NAME` redraws a figure and rewrites a page's tables."""
