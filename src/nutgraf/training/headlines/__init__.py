"""Training for the headline methods."""
