"""Training for the default method: its network and its personalization model."""
