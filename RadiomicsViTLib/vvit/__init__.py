"""The variable Vision Transformer."""
