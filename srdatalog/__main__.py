"""The `srdatalog` script, and `python -m srdatalog`."""

import gc


def script() -> None:
    gc.set_threshold(200_000)  # Importing makes fewer objects than that, and no garbage.
    from . import cli

    cli.script()


if __name__ == "__main__":
    script()
