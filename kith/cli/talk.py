import asyncio
from pathlib import Path
from typing import Annotated

import typer

from kith.cli.terminal import CompanionOption, PersonOption, open_home, run_until_stopped


def talk(
    input_file: Annotated[
        Path | None,
        typer.Option("--input", metavar="FILE.wav", help="Said after the greeting, in place of the microphone."),
    ] = None,
    output_file: Annotated[
        Path | None, typer.Option("--output", metavar="FILE.wav", help="Written in place of the speaker.")
    ] = None,
    timings: Annotated[bool, typer.Option("--timings", help="Show where each turn's time went.")] = False,
    companion: CompanionOption = None,
    person: PersonOption = "me",
) -> None:
    """Talk through the microphone and the speaker. Needs no server. Say goodbye, or press Ctrl-C, to end."""
    from companion.store.people import person_handle
    from voice.audio import check_writable, read_sound
    from voice.lines.devices import check_devices

    home, handle, started = open_home(companion=companion), person_handle(person), asyncio.Event()
    speech = read_sound(input_file) if input_file else None
    if output_file:
        check_writable(output_file, inputs=[input_file] if input_file else [])
    check_devices(microphone=not input_file, speaker=not output_file)

    from kith.cli.local_call import LocalCall

    call = LocalCall(speech, output_file, timings)
    run_until_stopped(call.run(home, handle, started), started)
    if call.had_problem:
        raise typer.Exit(1)
