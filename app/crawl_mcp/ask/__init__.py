"""Answers a question from a whole site, given only where it starts."""
