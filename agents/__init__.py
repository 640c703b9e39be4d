"""The company. It knows nothing of Telegram."""
