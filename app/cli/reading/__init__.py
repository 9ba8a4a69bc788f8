"""The batch processing and the output formats of `digitlab read`."""
