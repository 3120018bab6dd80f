"""Encoders: local models, endpoints and functions."""
