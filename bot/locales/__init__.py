"""Fixed text in the reader's language."""
