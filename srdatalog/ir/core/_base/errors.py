"""The exceptions of the core. `VerificationFailed` lives beside the report that it carries."""


class SrdatalogError(Exception):
    """The base of every exception that this package defines."""


class RegistrationError(SrdatalogError, ValueError):
    """An op, rule, verifier or dialect is malformed, or conflicts with one already registered."""


class PipelineError(SrdatalogError, ValueError):
    """A pipeline cannot be planned, or does not fit the registry that should run it."""


class UnknownNameError(SrdatalogError, KeyError):
    """A dialect or op was looked up by a name that the registry does not have."""

    def __str__(self) -> str:
        return str(self.args[0])


class FormatError(SrdatalogError, ValueError):
    """A manifest, report, pipeline or IR file cannot be read or written."""


class PassDependencyError(SrdatalogError):
    """A rule consumes a dialect that is not registered."""

    def __init__(
        self, pass_name: str, missing_dialect: str, in_dialect: str, hint: str | None = None
    ) -> None:
        super().__init__(pass_name, missing_dialect, in_dialect, hint)
        self.pass_name = pass_name
        self.missing_dialect = missing_dialect
        self.in_dialect = in_dialect
        self.hint: str = hint or "register that dialect, or correct the name in consumes="

    def __str__(self) -> str:
        return (
            f'{self.pass_name} (in dialect "{self.in_dialect}") consumes '
            f'"{self.missing_dialect}", which is not registered\n  hint: {self.hint}'
        )


class Misfit(ValueError):
    """Several ops, or none, were given for a place that holds one. The core rewords this."""

    def __init__(self, count: int, place: str, author: object) -> None:
        super().__init__(f"returned {count} ops, but {place} holds exactly one")
        self.author = author
