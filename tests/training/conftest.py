"""Registers the fixtures that train tiny models."""

from tests.helpers.training import toy_data_path, train_tiny_model

__all__ = ["toy_data_path", "train_tiny_model"]
