"""The `kith` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from companion.errors import KithError
from kith.cli import (
    backups,
    bench,
    chat,
    companions,
    dial,
    doctor,
    entry,
    family,
    memory,
    models,
    people,
    person,
    phone,
    serve,
    talk,
    twilio,
)
from kith.cli.terminal import say_error
from kith.heap import share_heap_between_threads
from kith.telemetry import start_logging

app = typer.Typer(
    help="A voice companion that you reach by phone, browser or microphone.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (serve.serve, talk.talk, talk.devices, chat.chat, dial.dial, phone.call, phone.calls, person.person):
    app.command()(command)
for upkeep in (doctor.doctor, backups.backup, backups.restore, backups.move, bench.bench):
    app.command()(upkeep)
app.add_typer(companions.app, name="companion")
app.add_typer(people.app, name="people")
for of_people in (entry.invite, entry.revoke, entry.pin, family.contact, family.check_in):
    people.app.command()(of_people)
app.add_typer(twilio.app, name="twilio")
app.add_typer(memory.app, name="memory")
app.add_typer(models.app, name="models")


def main() -> None:
    share_heap_between_threads()
    start_logging()
    try:
        app(prog_name="kith")
    except KithError as error:
        say_error(str(error))
        sys.exit(1)
