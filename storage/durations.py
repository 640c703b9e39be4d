"""Lengths of time in seconds, which is how Kin stores time."""

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
