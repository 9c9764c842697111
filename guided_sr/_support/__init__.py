"""Plumbing: atomic writes, the cache folder, tables, and work on several hosts."""
