"""Comparison of a learner's cost and gradient with a reference solution, and diagnosis of common mistakes."""
