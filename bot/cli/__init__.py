"""The `kin` command."""
