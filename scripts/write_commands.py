"""Print the command reference.

Usage: write_commands.py > docs/commands.md
"""

import click

from nutgraf.cli import nutgraf

HELP_WIDTH_CHARS = 100


def generate_sections(command, name, parent_context=None):
    """Yield a Markdown section with the help of `command` and of each of its subcommands.

    Args:
        command: A click command or group.
        name: The name that invokes `command`.
        parent_context: The context of its group, or None for the root command.
    """
    context = click.Context(
        command, parent_context, name, terminal_width=HELP_WIDTH_CHARS, **command.context_settings
    )
    yield f"## {context.command_path}\n\n```\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for subcommand_name in command.list_commands(context):
            subcommand = command.get_command(context, subcommand_name)
            yield from generate_sections(subcommand, subcommand_name, context)


if __name__ == "__main__":
    print("# Commands\n\n`scripts/write_commands.py` writes this page from each command's `--help`.\n")
    print("\n".join(generate_sections(nutgraf, "nutgraf")), end="")
