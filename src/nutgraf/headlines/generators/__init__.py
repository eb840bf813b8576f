"""The neural headline generators of the papers. They require PyTorch."""
