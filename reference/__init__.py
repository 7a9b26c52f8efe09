"""The OpenAPI schema and its reference page. Routes, options, permissions and bodies come from the views."""
