"""The commands of `gazepick` that work on a cell's records."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.errors import InputError

if TYPE_CHECKING:
    from appliance.cycle.recording import Answer

ConfigOption = Annotated[Path, typer.Option(help="The cell.toml.")]
OutOption = Annotated[Path, typer.Option(help="The .zip to make.")]

commands = typer.Typer()


@commands.command()
def replay(
    request_id: Annotated[str | None, typer.Argument(help="The last cycle by default.")] = None,
    config: Annotated[Path | None, typer.Option(help="The cell.toml, for that cell's records.")] = None,
    archive: Annotated[Path | None, typer.Option(help="Or a support archive or a backup.")] = None,
    bundle: Annotated[Path | None, typer.Option(help="A bundle's folder, to see what it would do.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines, and nothing else.")] = False,
) -> None:
    """Plan a recorded cycle again. Nothing moves."""
    from appliance.config import read_settings
    from appliance.cycle.records import FILE, Records
    from appliance.cycle.replay import replay
    from appliance.faults import Fault
    from appliance.service.archives import records_in

    with ExitStack() as opened:
        if archive:
            path = opened.enter_context(records_in(archive))
        elif config:
            path = read_settings(config).service.state_directory / FILE
        else:
            raise InputError("give --config or --archive, to say whose records")
        try:
            replays = list(replay(opened.enter_context(closing(Records(path))), request_id, bundle))
        except Fault as fault:
            raise InputError(f"{archive or path}: {fault.detail}") from fault
    for each in replays:
        lines = (
            f"{each.request_id}: {'identical' if each.identical else 'different'}",
            f"  recorded with {each.recorded_bundle}: {_as_text(each.recorded)}",
            f"  replayed with {each.replayed_bundle}: {_as_text(each.replayed)}",
        )
        print(each.model_dump_json() if as_json else "\n".join(lines))


@commands.command()
def support(config: ConfigOption, out: OutOption = Path("gazepick-support.zip")) -> None:
    """Pack the settings, the log and the last cycles for whoever has to find out why. No token is in it."""
    from appliance.config import read_settings
    from appliance.service.archives import new_file, write_support_archive

    with new_file(out) as file:
        write_support_archive(file, read_settings(config))
    print(f"wrote {out}")


@commands.command()
def backup(config: ConfigOption, out: OutOption = Path("gazepick-backup.zip")) -> None:
    """Save the settings, the calibration, adapted bundles and all records. The service may be running."""
    from appliance.service.archives import new_file, write_backup

    with new_file(out) as file:
        write_backup(file, config)
    print(f"wrote {out}")


@commands.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="What `gazepick backup` made.")],
    config: Annotated[Path, typer.Option(help="Where the cell.toml goes.")],
) -> None:
    """Put a backup back. Stop the service first."""
    from appliance.service.archives import restore

    print("\n".join(restore(backup, config)))


def _as_text(answer: "Answer | None") -> str:
    if answer is None:
        return "the planner failed"
    if answer.pick and answer.place:
        pick, place = (" ".join(f"{x:.4f}" for x in step.pose[:3]) for step in (answer.pick, answer.place))
        return f"pick at {pick}, place at {place}, value {answer.place.value:.2f}"
    return f"{answer.status} ({answer.reason.value if answer.reason else 'no reason'})"
