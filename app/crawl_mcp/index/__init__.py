"""Finds the stored pages that answer a query. Everything here is derived from the pages."""
