"""How a private type, and an agent's own history, become a bid."""
