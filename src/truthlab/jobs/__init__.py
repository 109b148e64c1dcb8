"""What long jobs need: checkpoints, further processes and a cluster. None of it changes a result."""
