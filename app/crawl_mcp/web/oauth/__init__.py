"""The OAuth 2.1 authorization server that a server with a token also is."""
