"""Validation of models, by patient."""
