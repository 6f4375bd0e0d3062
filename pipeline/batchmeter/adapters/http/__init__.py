"""Serves HTTP, and words the failures of requests."""
