"""The built-in allocation rules."""
