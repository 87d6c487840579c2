"""`tailproof adapter`."""

import click

from tailproof.engine.references import REFERENCES, host


@click.command()
@click.argument("profile", type=click.Choice([*REFERENCES, "rotating"]))
def adapter(profile: str) -> None:
    """Serve a reference implementation on stdio, behind the adapter protocol."""
    host(profile).serve()
