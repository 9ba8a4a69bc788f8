"""The HTTP layer: authorization, limits, errors and routes."""
