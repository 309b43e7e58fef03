"""Training and export. Only this package imports PyTorch, which comes with the `train` extra."""
