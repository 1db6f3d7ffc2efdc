"""Chooses the part of a page that a visitor came for."""
