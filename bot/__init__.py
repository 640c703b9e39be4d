"""The ways in and out of Kin. No business rules live here."""
