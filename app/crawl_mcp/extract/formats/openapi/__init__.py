"""OpenAPI and Swagger descriptions of an API, and the pages that display them."""
