"""Radiomic features of batches of regions."""
