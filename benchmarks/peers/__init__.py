"""The benchmark's Python contestants. A library is imported only by its own methods."""
