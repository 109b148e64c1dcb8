"""Allocation rules, payment rules and their registry. Knows neither Mesa nor private types."""
