"""Taking a project on, and starting one from an idea."""
