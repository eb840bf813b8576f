"""The option `encoder`: a sentence-transformers model that rescores sentences for a query or interests."""
