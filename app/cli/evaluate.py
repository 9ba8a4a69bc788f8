"""digitlab evaluate"""

import json
from pathlib import Path

import click

from digitlab.app.cli import arguments
from digitlab.app.cli.terminal import format_percent, print_table
from digitlab.model.names import escape_control_characters


@click.command("evaluate", context_settings={"show_default": True})
@click.argument("model_name", metavar="MODEL")
@click.option("--dataset", "dataset_name", default="mnist", metavar="ID|FILE", help="The dataset to evaluate on.")
@click.option("--split", default="test", type=click.Choice(["test", "train", "all"]), help="The split of the dataset.")
@click.option("--l2", default=0.0, type=click.FloatRange(0, 1e12), help="λ, the weight of the L2 penalty in the cost.")
@arguments.json_option
@arguments.home_option
def evaluate_model(
    model_name: str, dataset_name: str, split: str, l2: float, as_json: bool, home_path: Path | None
) -> None:
    """Show a model's accuracy, cost and confusion matrix.

    MODEL is an id or a weight file.
    """
    from digitlab.model.core import evaluation
    from digitlab.model.core.dataset import concatenate_splits

    model, store = arguments.load_model_argument(model_name, home_path), arguments.open_store(home_path)
    path = arguments.parse_path(dataset_name, store.datasets.built_in)
    dataset = arguments.read_dataset_with_progress(path) if path else store.datasets.load(dataset_name)
    images = concatenate_splits([dataset.train, dataset.test]) if split == "all" else getattr(dataset, split)
    result = evaluation.evaluate(model, images, l2)
    confusion = result.confusion.tolist()
    if as_json:
        print(json.dumps({"cost": result.cost, "accuracy": result.accuracy, "confusion": confusion}))
        return
    print(escape_control_characters(f"{model_name} on {dataset_name}, {split}: {len(images):,} images"))
    print(f"accuracy {format_percent(result.accuracy)}, cost {result.cost:.6f}\n")
    rows = [[digit, *(count or "." for count in counts)] for digit, counts in enumerate(confusion)]
    print_table([["label \\ predicted", *range(10)], *rows], ">" * 11)
