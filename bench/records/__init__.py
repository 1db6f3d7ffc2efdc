"""Measures extract_data."""
