"""Settings, secrets and the database. All SQL is here."""
