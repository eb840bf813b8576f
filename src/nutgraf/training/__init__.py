"""Training for every trainable method. This package imports the inference code, and never the reverse."""
