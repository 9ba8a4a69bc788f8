"""Shell commands that start a job with given settings."""

import json
import re
import shlex
from typing import Any, Literal

from digitlab.app.store.store import Store, get_default_directory
from digitlab.model.core.builtin import BUILT_IN_DATASETS
from digitlab.model.training.presets import DEFAULT_SETTINGS, OPTIMIZER_DEFAULTS
from digitlab.model.training.settings import FULL_BATCH_OPTIMIZERS, Settings

Shell = Literal["posix", "powershell"]

_POWERSHELL_BARE_WORD = re.compile(r"-{0,2}[a-zA-Z][a-z_-]*|curl\.exe")
_POWERSHELL_QUOTE = re.compile("['\u2018-\u201b]")


def format_curl_command(settings: Settings, url: str, needs_token: bool, shell: Shell) -> str:
    body = json.dumps({"preset": settings.preset, **get_changed_settings(settings)})
    arguments = [url, "-H", "Content-Type: application/json", "-d"]
    token = ' -H "Authorization: Bearer $TOKEN"' * needs_token
    if shell == "posix":
        return shlex.join(["curl", *arguments, body]) + token
    # The body is piped, because PowerShell strips the double quotes from an argument.
    return f"{_quote_command([body], shell)} | {_quote_command(['curl.exe', *arguments, '@-'], shell)}{token}"


def format_train_command(settings: Settings, store: Store, is_local: bool, shell: Shell) -> str:
    """Ids are valid only in their home, so the command names the home if `is_local`, else the data set's file."""
    options = get_changed_settings(settings)
    if not is_local:
        for name in ("dataset", "extra_dataset"):
            if (id := options.get(name)) and id not in BUILT_IN_DATASETS:
                options[name] = store.datasets.get(id).name
    elif store.directory != get_default_directory():
        options["home"] = str(store.directory)
    words = ["digitlab", "train", settings.preset]
    for name, value in options.items():
        option = f"--{name.replace('_', '-')}"
        text = ",".join(map(str, value)) if name == "sizes" else json.dumps(value) if value != str(value) else value
        if name == "name" and shell == "powershell":
            text = text.replace('"', "”")  # The PowerShell that comes with Windows would end the argument there.
        words += [f"{option}={text}"] if text.startswith("-") else [option, text]
    return _quote_command(words, shell)


def _quote_command(words: list[str], shell: Shell) -> str:
    """PowerShell takes curly quotes for straight ones, and a list for 784,30,10."""
    if shell == "posix":
        return shlex.join(words)
    return " ".join(
        word if _POWERSHELL_BARE_WORD.fullmatch(word) else "'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
        for word in words
    )


def get_changed_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings that differ from what the preset would give, with this optimizer."""
    preset = Settings.model_validate({"preset": settings.preset}).model_dump(mode="json")
    if settings.optimizer != preset["optimizer"]:
        defaults = DEFAULT_SETTINGS | OPTIMIZER_DEFAULTS.get(settings.optimizer, {})
        preset |= {name: defaults[name] for name in ("momentum", "schedule")}
        preset["learning_rate"] = settings.learning_rate if settings.optimizer in FULL_BATCH_OPTIMIZERS else None
    return {name: value for name, value in settings.model_dump(mode="json").items() if value != preset[name]}
