"""What people are shown, drawn from stored rows for any screen."""
