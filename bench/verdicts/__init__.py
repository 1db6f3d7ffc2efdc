"""How often a real page is taken for an error page."""
