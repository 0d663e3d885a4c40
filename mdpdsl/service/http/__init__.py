"""HTTP: access, routes, pages and the OpenAPI document."""
