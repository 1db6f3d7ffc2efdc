"""Readers for sites whose own keyless interface gives more than their pages do."""
