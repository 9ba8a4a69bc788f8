"""`python -m digitlab.model.training.finder` trains the finder. docs/reading.md has the whole command."""

import json
from pathlib import Path

import click
import numpy as np

from digitlab.model.core.builtin import load_mnist_split
from digitlab.model.core.model_file import encode_network
from digitlab.model.files import write_atomically
from digitlab.model.synthesis import glyphs
from digitlab.model.threads import configure_process
from digitlab.model.training.finder.run import STEPS, train_finder

DRAWN_PER_DIGIT = 3_000
FONT_FILES = "*-latin-[47]00-normal.woff"  # Regular and bold, as Fontsource names them.

existing = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--fonts", type=existing, required=True, help="A folder with Fontsource's packages below it.")
@click.option("--strokes", type=existing, help="More digits, as JSON Lines of text and strokes.")
@click.option("--scans", type=existing, help="More digits, as an .npz of 28×28 images and their labels.")
@click.option("--steps", default=STEPS, show_default=True)
def main(output: Path, fonts: Path, strokes: Path | None, scans: Path | None, steps: int) -> None:
    """Train the finder and save it as OUTPUT. After an interruption, the same command goes on."""
    configure_process()
    if not (font_files := sorted(fonts.rglob(FONT_FILES))):
        raise click.ClickException(f"There is no {FONT_FILES} below {fonts}. Run `npm install` there.")
    collected = [glyphs.from_scans(load_mnist_split("train").images, load_mnist_split("train").labels)]
    if scans:
        with np.load(scans) as arrays:
            collected.append(glyphs.from_scans(arrays["images"], arrays["labels"]))
    if strokes:
        rows = map(json.loads, strokes.read_text("utf-8").splitlines())
        collected.append(glyphs.from_strokes((row["text"], row["strokes"]) for row in rows))
    drawn = glyphs.from_skeletons(DRAWN_PER_DIGIT, np.random.default_rng(0))
    stock = glyphs.Stock(drawn, collected, list(map(glyphs.from_font, font_files)))

    def report(step: int, seconds: float, cost: float) -> None:
        print(f"step {step:,} of {steps:,} after {seconds / 60:.1f} min: cost {cost:.0f}", flush=True)

    checkpoint = output.with_suffix(".checkpoint")
    write_atomically(output, encode_network(train_finder(stock, steps, checkpoint, report)))
    checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
