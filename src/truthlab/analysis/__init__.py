"""Payoffs, regret, deviation gains, verdicts and witnesses. Results leave here as plain data."""
