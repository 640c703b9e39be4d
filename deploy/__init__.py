"""What installs Kin and keeps it running: the service files, the container and the first venv."""
