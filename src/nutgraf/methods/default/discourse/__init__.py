"""The discourse model: which sentences are noise, state the point, or need context from which others."""
