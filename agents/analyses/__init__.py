"""Read-only looks at a project, and their reports."""
