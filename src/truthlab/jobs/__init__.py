"""What long jobs need: a forecast of the cost, checkpoints and a cluster. None of it changes a result."""
