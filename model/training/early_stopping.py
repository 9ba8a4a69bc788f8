"""Early stopping: end a run when its validation accuracy no longer improves."""

import numpy as np

from digitlab.model.arrays import Array


class EarlyStopping:
    """Keeps a copy of the best `parameters`, and stops after `patience` epochs without a better validation accuracy."""

    def __init__(self, parameters: Array, patience: int) -> None:
        self.parameters, self.patience = parameters, patience
        # Saved in checkpoints under these keys.
        self.state = {"best": parameters.copy(), "best_accuracy": np.array([-1.0]), "best_epoch": np.zeros(1)}

    def record_accuracy(self, epoch: float, accuracy: float) -> None:
        if accuracy > self.state["best_accuracy"]:
            for key, value in ("best", self.parameters), ("best_accuracy", accuracy), ("best_epoch", epoch):
                self.state[key][:] = value

    def is_patience_exhausted(self, epoch: float) -> bool:
        return bool(epoch - self.state["best_epoch"][0] >= self.patience - 1e-9)

    def restore_best_parameters(self) -> float:
        """Copy the best parameters into `parameters`, and return their epoch."""
        self.parameters[:] = self.state["best"]
        return float(self.state["best_epoch"][0])
