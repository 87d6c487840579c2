"""`tailproof adapter`."""

import click

from tailproof.hosts.references import REFERENCES, host


@click.command()
@click.argument("profile", type=click.Choice([*REFERENCES, "rotating"]))
@click.option(
    "--class", "reference", metavar="MODULE:CLASS", help="Serve this class. MODULE may be a .py file."
)
def adapter(profile: str, reference: str | None) -> None:
    """Serve a reference, or your Python class, behind the adapter protocol on stdio."""
    if reference:
        from tailproof.hosts.classes import host_for_class

        host_for_class(profile, reference).serve()
    else:
        host(profile).serve()
