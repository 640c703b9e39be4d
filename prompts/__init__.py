"""Data only: prompts, roles, routes, recipes and presets."""
