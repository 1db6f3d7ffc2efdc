"""Pure functions from a response to typed records. They run in a worker."""
