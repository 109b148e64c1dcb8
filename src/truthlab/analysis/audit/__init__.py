"""The audit: survey each agent's bids, follow the leads, and reach a verdict on each property."""
