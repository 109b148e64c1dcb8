"""How a private type becomes a bid."""
