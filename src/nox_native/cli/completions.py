"""Print a script that completes nox-native's commands and their options."""

from __future__ import annotations

import contextlib
import io
import re

from nox_native.base import report
from nox_native.cli import options
from nox_native.cli.main import COMMANDS

_TAKE_CARGOS_OPTIONS = ("commands.cargo", "commands.mock", "commands.gpu")
_SHOW_CARGOS_HELP = ("commands.cargo", "commands.mock", "commands.fmt")

_BASH = """\
_nox_native() {
  local words current=${COMP_WORDS[COMP_CWORD]}
  case $COMP_CWORD:${COMP_WORDS[1]}:$current in
    1:*) words='%(commands)s' ;;
%(cases)s
  esac
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _nox_native nox-native"""
_ZSH = """\
#compdef nox-native
_nox-native() {
  case $CURRENT:$words[2]:$words[CURRENT] in
    2:*) compadd -- %(commands)s ;;
%(cases)s
    *) _files ;;
  esac
}
if [[ $funcstack[1] == _nox-native ]]; then _nox-native; else compdef _nox-native nox-native; fi"""
_POWERSHELL = """\
Register-ArgumentCompleter -Native -CommandName nox-native -ScriptBlock {
  param($current, $line, $cursor)
  $options = @{
%(cases)s
  }
  $before = @($line.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor })
  $words = @()
  if ($before.Count -le 1) { $words = '%(commands)s' -split ' ' }
  elseif ($current -like '-*') { $words = $options["$($before[1])"] -split ' ' }
  $words | Where-Object { $_.StartsWith($current) }
}"""
_FORMS = {
    "bash": (_BASH, "    *:{command}:-*) words='{options}' ;;"),
    "zsh": (_ZSH, "    *:{command}:-*) compadd -- {options} ;;"),
    "fish": (
        "complete -c nox-native -f -n __fish_use_subcommand -a '%(commands)s'\n%(cases)s",
        "complete -c nox-native -n '__fish_seen_subcommand_from {command}' {fish_options}",
    ),
    "powershell": (_POWERSHELL, "    '{command}' = '{options}'"),
}


def main(arguments: list[str]) -> int:
    parser = options.plain_parser("completions", __doc__)
    parser.add_argument("shell", choices=_FORMS)
    template, case = _FORMS[parser.parse_args(arguments).shell]
    cases = []
    for command in COMMANDS:
        names = _options_of(command)
        for_fish = " ".join(name.replace("--", "-l ") for name in names)
        cases.append(case.format(command=command, options=" ".join(names), fish_options=for_fish))
    report.show(template % {"commands": " ".join(COMMANDS), "cases": "\n".join(cases)})
    return 0


def _options_of(name: str) -> list[str]:
    """Read a command's long options from its help."""
    command = COMMANDS[name]
    help_text = "--all --check --package --manifest-path" if name == "fmt" else ""
    if command.module in _TAKE_CARGOS_OPTIONS:
        help_text = options.selecting_parser(name, None).format_help() + "--release --all-targets "
    if command.module not in _SHOW_CARGOS_HELP:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            command.call(["--help"])
        help_text += output.getvalue()
    return sorted({"--help", *re.findall(r"--[a-z][a-z-]*[a-z]", help_text)})
