"""The client bots."""
