"""Kin as a service that starts with the machine: under systemd on Linux, and launchd on macOS."""
