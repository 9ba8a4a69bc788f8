"""digitlab problem and check"""

import json
from dataclasses import asdict
from pathlib import Path

import click

from digitlab.app.cli.arguments import FILE_PATH, check_output_path, force_option, json_option
from digitlab.app.cli.terminal import print_table
from digitlab.model import check_homework
from digitlab.model.errors import InputError
from digitlab.model.files import write_atomically


@click.command("problem")
@click.argument("path", metavar="FILE", type=FILE_PATH)
@click.option("--nielsen", is_flag=True, help="Use the notation of Nielsen's book instead of Ng's course.")
@force_option
def save_problem(path: Path, nielsen: bool, force: bool) -> None:
    """Save a small test problem for your own backpropagation.

    The extension of FILE is .mat for Octave, or .npz for Python.
    """
    from digitlab.model.inspection.homework.problem import PROBLEM_FORMATS, ProblemKind, build_problem_file

    kind: ProblemKind = "nielsen" if nielsen else "octave" if path.suffix.lower() == ".mat" else "ng"
    if path.suffix.lower() != PROBLEM_FORMATS[kind].extension:
        raise InputError(f"{path.name}: The extension must be .npz for Python, or .mat for Ng's exercise in Octave.")
    check_output_path(path, force)
    write_atomically(path, build_problem_file(kind))
    click.echo("Run your code on it as below, then `digitlab check` the answer.\n", err=True)
    print(PROBLEM_FORMATS[kind].snippet.replace(f"problem{PROBLEM_FORMATS[kind].extension}", path.name))


@click.command("check")
@click.argument("path", metavar="FILE", type=FILE_PATH)
@json_option
def check_answer(path: Path, as_json: bool) -> int:
    """Check your own cost and gradient, and diagnose any mistake.

    FILE is a .mat or .npz with the problem and your answer. The exit status is 1 if the answer is wrong.
    """
    result = check_homework(path)
    if as_json:
        print(json.dumps(asdict(result)))
    else:
        labels, rows = {True: "agrees", False: "differs"}, []
        if cost := result.cost:
            actual = "no number" if cost.given is None else f"{cost.given:.6f}"
            rows.append(["cost", labels[cost.agrees], f"yours {actual}, expected {cost.expected:.6f}"])
        for layer in result.layers:
            rows.append([f"layer {layer.layer}, ∂C/∂w", labels[layer.weights_agree], ""])
            rows.append([f"layer {layer.layer}, ∂C/∂b", labels[layer.biases_agree], ""])
        print_table(rows, "<<<")
        print("", result.summary, *(f"- {mistake.detail} ({mistake.id})" for mistake in result.mistakes), sep="\n")
    return 0 if result.agrees else 1
