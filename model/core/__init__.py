"""The core types: Model and its file format, the pretrained models, data sets and evaluation."""
