"""A command that refuses an option given twice, where the last would silently win."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from harness.core.errors import HarnessError


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if single and times > 1:
                raise HarnessError(
                    f"{' / '.join(option.opts)} was given {times} times, and `{ctx.command_path}` "
                    "takes it once. Run the command once for each."
                )
        return super().parse_args(ctx, args)


def make_strict(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = StrictCommand
    for group in app.registered_groups:
        assert group.typer_instance
        make_strict(group.typer_instance)
