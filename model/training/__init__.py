"""Settings, presets, optimizers and the training loop."""
