"""Request and response bodies. Class and field names are public, through openapi.json."""
