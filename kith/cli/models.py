from enum import StrEnum
from typing import Annotated

import typer

from companion.errors import KithError
from kith.cli.terminal import open_home

app = typer.Typer(help="Fetch and find the models.", no_args_is_help=True, rich_markup_mode=None)


class Kind(StrEnum):
    stt = "stt"
    tts = "tts"
    llm = "llm"
    embedder = "embedder"


@app.command()
def pull() -> None:
    """Fetch and convert the models that the settings need, so that no later start needs the network."""
    from kith.models import Models

    home = open_home()
    for ready in Models(home.settings).pull(home.souls().values()):
        typer.echo(f"Ready: {ready}")


@app.command()
def path(kind: Annotated[Kind, typer.Argument(case_sensitive=False)]) -> None:
    """Print a ready model's folder, fetching the model first if need be."""
    from kith.models import Models

    models = Models(open_home().settings)
    ready = {Kind.stt: models.stt, Kind.tts: models.tts, Kind.llm: models.llm, Kind.embedder: models.embedder}[kind]()
    if ready is None:
        raise KithError(f"The settings put {kind} on another server, so it has no folder here.")
    typer.echo((ready if ready.is_dir() else ready.parent).absolute())
