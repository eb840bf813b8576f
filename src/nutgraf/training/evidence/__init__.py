"""The training of the evidence model and of the request classifier."""
