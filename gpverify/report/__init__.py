"""Statements, figures and pages, all derived from a checked proof."""
