"""Datasets of full-resolution pairs, and the training patches that are cut from them."""
