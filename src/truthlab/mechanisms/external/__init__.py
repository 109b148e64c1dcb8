"""Mechanisms that are audited as they are: a user's class, or a program in any language."""
