"""Decoding of image files, PDFs and in-memory images into one grayscale image per page."""
