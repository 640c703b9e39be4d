"""What lets Kin be left alone: budgets, the provider's and the machine's bad days, backups and pruning."""
