"""Training of the discourse model and of the weights of its terms in the objective."""
