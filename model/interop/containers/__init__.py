"""Decoders for the container formats that hold weights and data sets. All input is untrusted."""
