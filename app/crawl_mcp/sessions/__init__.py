"""Logins that last from one call to the next."""
