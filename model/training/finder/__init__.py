"""Training the finder on generated scenes."""
