"""The two promises of a release.

1. A program that follows the user docs keeps working.
2. The scenarios, witnesses and results that users stored open, whole, in every later release.

Each folder of `stored/` was written by the commit that it is named after, and is never written again.
"""
