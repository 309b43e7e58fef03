"""The network in PyTorch, and its checkpoints. Parsing never imports this package."""
