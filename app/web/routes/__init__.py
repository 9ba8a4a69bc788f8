"""The API routes, one module for each resource."""
