"""Measurements, tables and scores."""
