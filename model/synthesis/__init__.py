"""Distorted images, and handwriting, paper and scenes that no one wrote or photographed, to teach what MNIST lacks."""
