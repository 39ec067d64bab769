"""The `sidewalk` command. It offers Sidewalk's commands alone; manage.py also has Django's."""

import atexit
import gc
import os
import sys
from difflib import get_close_matches
from importlib.metadata import version

from sidewalk_app.core.garbage_collection import pause_garbage_collection

COMMAND_GROUPS = {
    "Studies": {
        "serve": "Start the site and a worker, and analyze a directory of photos",
        "analyze": "Analyze a directory of photos, or what is pending in a study",
        "fetch": "Download an area's imagery from a provider",
        "import": "Load a table of people who were coded elsewhere",
        "simulate": "Create a study of a simulated city",
        "layer": "Add areas, streets or points to a study",
        "period": "List a study's periods, or add one of your own",
        "recompute": "Derive groups, activities and indices again, without a model",
    },
    "Results": {
        "export": "Write a table, a map or a report to a file",
        "compare": "Compare two periods, date ranges, sides or places",
        "impact": "Estimate the effect of a change against control places",
        "score": "Score one table of people against another",
    },
    "Models": {
        "doctor": "Check the disk, the GPU, the weights and the model server",
        "vllm": "Serve the coder or the pair judge on vLLM",
        "calibrate": "Set the cascade's thresholds from a benchmark",
        "finetune": "Train a LoRA adapter for the pair judge",
    },
    "Operations": {
        "worker": "Run background work for a team server",
        "invite": "Print a link for a new account or a new password",
        "backup": "Write all data, or one study, to a zip file",
        "restore": "Load a backup or a study's archive",
        "test": "Run the tests of a checkout",
    },
}
COMMAND_NAMES = [name for commands in COMMAND_GROUPS.values() for name in commands]


def format_help() -> str:
    """Return the usage text, with one line for each command."""
    lines = [
        "Usage: sidewalk COMMAND [OPTIONS]",
        "",
        "Sidewalk measures social life on sidewalks from street imagery.",
        "`sidewalk COMMAND --help` lists a command's options, and `--version` gives the release.",
    ]
    for title, commands in COMMAND_GROUPS.items():
        lines += ["", f"{title}:"]
        lines += [f"  {name:<11}{summary}" for name, summary in commands.items()]
    return "\n".join(lines)


def execute_django_command(arguments: list[str]) -> None:
    """Run a management command. `arguments` starts with the program's name."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "sidewalk_app.settings"
    with pause_garbage_collection():
        # Deferred, so that --help and --version need neither Django nor a data directory.
        import django
        from django.core.management import execute_from_command_line

        django.setup()
    # The interpreter's last collections would traverse every module, only to free its memory.
    atexit.register(gc.freeze)
    execute_from_command_line(arguments)


def main() -> None:
    """Dispatch on `sys.argv`."""
    match sys.argv[1:]:
        case [] | ["help"] | ["--help" | "-h", *_]:
            print(format_help())
        case ["--version" | "version", *_]:
            print(f"Sidewalk {version('sidewalk')}")
        case [name, *_] if name in COMMAND_NAMES:
            execute_django_command(["sidewalk", *sys.argv[1:]])
        case ["help", name] if name in COMMAND_NAMES:
            execute_django_command(["sidewalk", name, "--help"])
        case ["help", name, *_] | [name, *_]:
            suggestions = get_close_matches(name, COMMAND_NAMES, n=1)
            hint = f" Did you mean {suggestions[0]}?" if suggestions else ""
            sys.exit(f"Unknown command {name!r}.{hint} `sidewalk --help` lists the commands.")
