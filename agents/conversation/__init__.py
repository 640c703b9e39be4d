"""What Intake needs around a request: its context, its late parts and edits, and answers as they grow."""
