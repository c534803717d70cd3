"""Write the two reference pages from the code. Run it as `make reference`."""

import inspect
import re
from pathlib import Path
from typing import Any, get_args

import typer

import gpverify as gv
from gpverify.api import result
from gpverify.cli.commands import app

NOTE = "`make reference` writes this page from the code.\n"
MODULES = ("bounds", "control", "extensions", "kernels", "lyapunov", "testing")


def commands_page() -> str:
    group: Any = typer.main.get_command(app)
    lines = ["# Commands\n", NOTE, f"{group.help}\n"]
    for name, command in group.commands.items():
        lines += [f"## gpverify {name}\n", f"{inspect.cleandoc(command.help)}\n"]
        parameters = inspect.signature(command.callback).parameters
        lines += ["| Argument | Meaning | Default |", "|---|---|---|"]
        for each in command.params:
            is_option = each.opts[0].startswith("-")
            flags = ", ".join(each.opts) if is_option else each.name.upper()
            meaning, _, stated = (each.help or "").partition(" [default: ")
            if choices := _choices(parameters[each.name].annotation):
                meaning = f"{meaning} One of {', '.join(choices)}.".strip()
            default = "required" if each.required else stated[:-1] or each.default or ""
            lines.append(f"| `{flags}` | {meaning} | {default} |")
        lines.append("")
    return "\n".join(lines)


def _choices(hint: Any) -> list[str]:
    return (
        [hint] if isinstance(hint, str) else [c for each in get_args(hint) for c in _choices(each)]
    )


def api_page() -> str:
    lines = ["# Python API\n", NOTE, "`gv` is `gpverify`.\n"]
    for prefix, module in [("gv", gv), *((f"gv.{name}", getattr(gv, name)) for name in MODULES)]:
        lines.append(f"## {prefix}\n")
        for name in sorted(module.__all__, key=str.lower):
            if _is_documented(member := getattr(module, name)):
                lines += _entry(f"{prefix}.{name}", member)
    lines.append("## Kinds of certificate\n")
    for name, kind in sorted(vars(result).items()):
        if inspect.isclass(kind) and gv.Certificate in kind.__mro__[1:]:
            lines += _entry(name, kind)
    return "\n".join(lines)


def _is_documented(member: Any) -> bool:
    return inspect.isclass(member) or inspect.isroutine(member)


def _entry(name: str, member: Any) -> list[str]:
    """Methods are listed for the classes that users hold on to."""
    is_returned = inspect.isclass(member) and issubclass(member, gv.Certificate | gv.Result)
    lines = [f"### {name}\n"]
    if not is_returned:
        lines.append(f"`{name.rpartition('.')[2]}{_arguments(member)}`\n")
    lines.append(f"{inspect.getdoc(member) or ''}\n")
    if is_returned or member in (gv.GP, gv.System, gv.Motion):
        for key, each in vars(member).items():
            if not key.startswith("_") and (each := _described(key, each)):
                lines.append(each)
        lines.append("")
    return lines


def _described(name: str, member: Any) -> str | None:
    function = getattr(member, "__func__", member)
    if not (inspect.isfunction(function) or hasattr(member, "__get__")):
        return None
    arguments = _arguments(function) if inspect.isfunction(function) else ""
    summary = " ".join((function.__doc__ or "").split("\n\n")[0].split())
    return f"- `{name}{arguments}`" + f": {summary}" * bool(summary)


def _arguments(member: Any) -> str:
    signature = inspect.signature(member)
    bare = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return re.sub(r" at 0x\w+", "", text)


PAGES = {"commands.md": commands_page, "api.md": api_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), encoding="utf-8")
