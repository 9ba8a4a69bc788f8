"""Interoperability with other programs: import and export of weights, and import of data sets."""
