"""Filters and inpainting, which know nothing of sensors or models."""
