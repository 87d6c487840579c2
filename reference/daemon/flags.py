"""The command-line flags that turn diagnostics on for the whole daemon (daemon.flags)."""

FLAGS = {"--trace": True, "--trace=true": True, "--trace=false": False, "--no-trace": False}


def parse_flags(argv: list[str], env: str | None) -> tuple[bool, list[str]]:
    """Whether to trace, and the other arguments. `env` is the environment variable's value."""
    end = argv.index("--") if "--" in argv else len(argv)
    choices = [env == "1"] + [FLAGS[word] for word in argv[:end] if word in FLAGS]
    return choices[-1], [word for word in argv[:end] if word not in FLAGS] + argv[end:]
