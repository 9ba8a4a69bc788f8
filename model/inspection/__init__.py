"""Model inspection: activations, attribution, weights, misclassifications and gradient checks."""
