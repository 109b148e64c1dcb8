"""Mesa agents with a private type, a strategy and a ledger."""
