"""The evidence model, which scores each sentence by the probability that it answers a query."""
