"""The default headline method: sentence compression by word deletion."""
