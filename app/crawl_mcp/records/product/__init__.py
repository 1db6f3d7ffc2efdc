"""The product that a page offers, from its structured data, its scripts and what it shows."""
