"""From a string to sentences and tokens, held as arrays."""
