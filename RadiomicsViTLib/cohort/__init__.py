"""Manifests, outcomes and runs over many cases."""
