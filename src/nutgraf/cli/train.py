"""The `nutgraf train` command, and `nutgraf methods`, which lists what can be trained."""

from pathlib import Path
from typing import Any

import click

from nutgraf.cli.console import create_progress_display
from nutgraf.cli.options import (
    column_options,
    complete_method_name,
    encoding_option,
    format_examples,
    language_option,
    seed_option,
)
from nutgraf.headlines.pipeline import HEADLINE_METHODS
from nutgraf.methods import METHODS

_PATH_TYPE = click.Path(path_type=Path, readable=False)
_POSITIVE_FLOAT_TYPE = click.FloatRange(0, 1e6, min_open=True)
_MULTI_PATH_FLAGS = ("--data", "--validation")


class _MultiPathCommand(click.Command):
    """A command that accepts several paths, such as an expanded glob, after each of `_MULTI_PATH_FLAGS`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse `args` with the flag repeated before each extra path: a click option has a fixed arity."""
        method_names = {*METHODS, *HEADLINE_METHODS}
        expanded_args: list[str] = []
        for argument in args:
            follows_path = len(expanded_args) > 1 and expanded_args[-2] in _MULTI_PATH_FLAGS
            if follows_path and not argument.startswith("-") and argument.lower() not in method_names:
                expanded_args.append(expanded_args[-2])
            expanded_args.append(argument)
        return super().parse_args(ctx, expanded_args)


def _parse_assignments(
    _context: click.Context, _parameter: click.Parameter, assignments: tuple[str, ...]
) -> dict[str, str]:
    """Return NAME=VALUE `assignments` as a dict sorted by name, with the names converted to snake case."""
    values = {}
    for assignment in assignments:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise click.BadParameter(f"expected NAME=VALUE, not {assignment!r}.")
        values[name.strip().lower().replace("-", "_")] = value
    return dict(sorted(values.items()))


@click.command(
    cls=_MultiPathCommand,
    context_settings={"show_default": True},
    epilog=format_examples(
        "train nutgraf --data mine.csv --init shipped --out my-model",
        "train summarunner --data news/ --out my-model --minutes 20",
    ),
)
@click.argument("method", shell_complete=complete_method_name)
@click.option(
    "--data",
    "training_paths",
    type=_PATH_TYPE,
    multiple=True,
    required=True,
    metavar="PATH...",
    help="The training files or directories, in the formats of nutgraf evaluate.",
)
@click.option(
    "--out",
    "output_directory",
    type=_PATH_TYPE,
    required=True,
    metavar="DIR",
    help="The directory for the model and its checkpoint.",
)
@click.option(
    "--validation",
    "validation_paths",
    type=_PATH_TYPE,
    multiple=True,
    metavar="PATH...",
    help="The validation data. By default, 5% of the training data, up to 500 rows, is held out.",
)
@column_options
@encoding_option
@language_option
@click.option(
    "--init", metavar="DIR", help='Start from this model directory; "shipped" selects the pretrained model.'
)
@click.option(
    "--minutes",
    type=_POSITIVE_FLOAT_TYPE,
    metavar="M",
    help="The approximate time limit, which may reduce the number of epochs.",
)
@click.option("--epochs", type=_POSITIVE_FLOAT_TYPE, metavar="N", help="The number of passes over the data.")
@click.option("--learning-rate", type=_POSITIVE_FLOAT_TYPE, metavar="RATE", help="The peak learning rate.")
@click.option(
    "--batch-size", type=click.IntRange(1, 2**20), metavar="N", help="The total over all processes."
)
@click.option(
    "--set",
    "config_overrides",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_parse_assignments,
    help="Override a model hyperparameter, as in cell=gru. May be repeated.",
)
@click.option("--embeddings", metavar="FILE", help="A word2vec or GloVe text file, for a neural method.")
@seed_option
@click.option("--device", default="cpu", metavar="NAME", help="A PyTorch device, such as cuda.")
@click.option(
    "--precision",
    type=click.Choice(["auto", "bf16", "fp32"], case_sensitive=False),
    help="auto selects bf16 if the hardware supports it.",
)
@click.option("--overwrite", is_flag=True, help="Restart training, and replace the model in the directory.")
def train(
    method: str,
    training_paths: tuple[Path, ...],
    output_directory: Path,
    validation_paths: tuple[Path, ...],
    text_column: str | None,
    reference_column: str | None,
    encoding: str | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Train a method on documents with reference summaries.

    The defaults depend on the method. After an interruption, the same command resumes from the last
    checkpoint. For several processes, run: torchrun --nproc-per-node N -m nutgraf train ...
    """
    registry = HEADLINE_METHODS if method.strip().lower() in HEADLINE_METHODS else METHODS
    recipe = registry.load_recipe(method)  # Reports a missing extra before the import of PyTorch below.
    from nutgraf.datasets import Columns, read_rows
    from nutgraf.training import run

    overrides = {name: value for name, value in options.items() if value is not None}
    columns = Columns(text_column, reference_column, accepts_questions=recipe.method == "evidence")
    training_rows = read_rows(training_paths, columns, encoding)
    validation_rows = read_rows(validation_paths, columns, encoding)
    with create_progress_display() as progress:
        has_written_model = run.run_training(
            recipe, overrides, training_rows, validation_rows, output_directory, progress, overwrite=overwrite
        )
    if has_written_model:
        print(output_directory)


@click.command()
def methods() -> None:
    """List the methods and whether they need training."""
    name_width = max(map(len, [*METHODS, *HEADLINE_METHODS]))
    for registry, prefix in ((METHODS, ""), (HEADLINE_METHODS, "for headlines: ")):
        for name, method in registry.items():
            if method.requires_model:
                training_status = f"needs training: nutgraf train {registry.get_training_name(name)}"
            elif method.recipe:
                training_status = "ready to use, and can be trained on your data"
            else:
                training_status = "needs no training"
            default_label = " (the default)" if name == registry.default_name else ""
            print(f"{name:{name_width}}  {prefix}{method.description}{default_label}; {training_status}")
