"""Differential abundance within studies, pooled across them."""
