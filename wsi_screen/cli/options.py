"""Flags, made from the declarations in `wsi_screen.options`."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Option

from wsi_screen.options import DEFAULT_OUT, OPTIONS

OUT = Path(DEFAULT_OUT)


def flag(name: str) -> Any:
    about = OPTIONS[name].metadata
    spelling = ("--no-" if OPTIONS[name].default is True else "--") + name.replace("_", "-")
    return Option(about["flag"] or spelling, metavar=about["metavar"] or None, help=about["help"])


def with_flags(*names: str) -> Callable[[Any], Any]:
    """Give a command these flags in place of its `**flags`, which `arguments` then interprets."""

    def decorate(command: Any) -> Any:
        parameters = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        for name in names:
            kind = next(iter(get_args(OPTIONS[name].type)), OPTIONS[name].type)  # str, of `str | Path | None`
            default = False if kind is bool else OPTIONS[name].default
            annotation: Any = Annotated[kind, flag(name)]
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
        command.__signature__ = signature(command).replace(parameters=parameters)
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate


def arguments(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as a function takes them: a switch turns its option's default round."""
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    return {name: not OPTIONS[name].default if value is True else value for name, value in given.items()}


Domain = Annotated[str | None, flag("domain")]
Out = Annotated[Path, flag("out")]
Model = Annotated[str | None, flag("model")]
Mpp = Annotated[float | None, flag("mpp")]
Device = Annotated[str | None, flag("device")]
NoCrop = Annotated[bool, flag("uncropped")]
Table = Annotated[str, flag("table")]
Embedding = Annotated[str | None, flag("embedding")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
