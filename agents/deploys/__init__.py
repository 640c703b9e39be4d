"""What follows a merge: the deploy, its health check and rollback, and the hook after a task."""
