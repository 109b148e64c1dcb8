"""The scenario format, loading, and the bundled scenario files."""
