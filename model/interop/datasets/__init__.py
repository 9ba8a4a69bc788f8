"""Data set import: CSV tables, named arrays, IDX pairs, strokes, and directories or zips of images."""
