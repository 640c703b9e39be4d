"""REST, live events and pages."""
