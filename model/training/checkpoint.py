"""Save a run's state to a safetensors file, so that the run can resume after an interruption.

The keys are "step", "seconds", "parameters", and those of `Optimizer.state` and `EarlyStopping.state`. They must never
change, because a checkpoint of an earlier release has to resume.
"""

from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

import numpy as np
import safetensors.numpy

from digitlab.model.arrays import Array
from digitlab.model.files import write_atomically

SECONDS_BETWEEN_SAVES = 1.0


@dataclass
class Checkpoint:
    """`step` and `seconds` are the progress of the loaded run. With `path` None, nothing is loaded or saved."""

    path: Path | None
    step: int = 0
    seconds: float = 0.0
    _arrays: dict[str, Array] = field(default_factory=dict)
    _saved_at: float = field(default_factory=monotonic)

    def __post_init__(self) -> None:
        if self.path and self.path.exists():
            try:
                self._arrays = safetensors.numpy.load(self.path.read_bytes())
            except safetensors.SafetensorError:
                return  # The file is corrupt. Restarting from step 0 gives the same result.
            self.step, self.seconds = int(self._arrays["step"][0]), float(self._arrays["seconds"][0])

    def restore(self, state: dict[str, Array]) -> None:
        """Copy the loaded arrays, if any, into the arrays of `state`."""
        if self._arrays:
            for name, array in state.items():
                array[:] = self._arrays[name]

    def save(self, state: dict[str, Array], step: int, seconds: float) -> None:
        """Write the file, unless it was written less than SECONDS_BETWEEN_SAVES ago."""
        if self.path and monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:
            progress = {"step": np.array([step]), "seconds": np.array([seconds])}
            write_atomically(self.path, safetensors.numpy.save(state | progress))
            self._saved_at = monotonic()
