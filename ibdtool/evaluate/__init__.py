"""Experiments that fit many models."""
