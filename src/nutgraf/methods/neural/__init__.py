"""The published neural extractors, one module per paper. They require PyTorch."""
