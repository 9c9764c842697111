"""Scores of any mix of models under a named protocol, and the tables and figures of them."""
