"""What `ctx.config` and `@verifier(config=...)` accept."""

from pydantic import BaseModel

from .._base.errors import RegistrationError
from .._base.wording import brief, with_hint


def require_configuration(cls: object) -> None:
    if not (isinstance(cls, type) and issubclass(cls, BaseModel)):
        name = cls.__name__ if isinstance(cls, type) else brief(cls)
        problem = f"the configuration {name} is not a pydantic model class"
    elif not cls.model_config.get("frozen"):
        name, problem = cls.__name__, f"the configuration {cls.__name__} is not frozen"
    else:
        return
    example = name if name.isidentifier() else "Options"
    raise RegistrationError(with_hint(problem, f"write class {example}(BaseModel, frozen=True)"))
