"""The wording of each diagnostic that the driver itself reports. `locating` says where."""

from collections.abc import Collection, Iterable

from .._base.op import Op, display_name
from .._base.report import VerificationError
from .._base.wording import brief, describe_exception, quoted
from .._ops.layout import Field
from .._registry.callables import describe
from .binding import BoundRule


def rule_raised(rule: BoundRule, error: BaseException) -> VerificationError:
    return VerificationError(
        code="rule-raised",
        message=f"{rule.name} raised {describe_exception(error)}",
        hint="to leave an op alone, return None or ctx.decline(reason)",
    )


def not_an_op(rule: BoundRule, result: object) -> VerificationError:
    return VerificationError(
        code="bad-result",
        message=f"{rule.name} returned {brief(result)}, which is neither an op nor a list of ops",
        hint="return an op, a list or tuple of ops, or None to decline",
    )


def not_one_op(rule: BoundRule, count: int, slot: str) -> VerificationError:
    return VerificationError(
        code="bad-result",
        message=f"{rule.name} returned {count} ops, but {slot} holds exactly one",
        hint="return one op here; a list can be spliced only into a tuple field",
    )


def copy_refused(op: Op, error: BaseException) -> VerificationError:
    return VerificationError(
        code="bad-result",
        message=f"{display_name(type(op))} refused its new operands: {describe_exception(error)}",
        hint="correct the rule that changed them, or move the check to a verifier",
    )


def undeclared_dialect(rule: BoundRule, cls: type, owner: str | None) -> VerificationError:
    if owner is None:
        problem = "which no registered dialect owns"
        hint = "define it with @operation(dialect), register that dialect and add it to produces="
    else:
        problem = f"but produces only {quoted(rule.produces)}"
        hint = f'add "{owner}" to produces='
    message = f"{rule.name} built {display_name(cls)}, {problem}"
    return VerificationError(code="undeclared-dialect", message=message, hint=hint)


def not_lowered(op: Op, refusals: Iterable[tuple[BoundRule, str | None]]) -> VerificationError:
    name = display_name(type(op))
    declined = [f"{rule.id} declined{f': {why}' if why else ''}" for rule, why in refusals]
    return VerificationError(
        code="not-lowered",
        message=f"{name} was not lowered: {'; '.join(declined) or 'no lowering matches it'}",
        hint=f"register a lowering for {'this case' if declined else name}",
    )


def no_fixpoint(rules: Iterable[BoundRule], steps: int) -> VerificationError:
    ids = sorted({rule.id for rule in rules})
    shown = ", ".join(ids[:12]) + (f" and {len(ids) - 12} more" if len(ids) > 12 else "")
    return VerificationError(
        code="no-fixpoint",
        message=f"no fixpoint after {steps:,} steps: {shown} kept firing",
        hint="make each rule decline what it, or the others, produce; "
        "if the chain does end, pass a higher max_steps=",
    )


def data_too_deep(rule: BoundRule, op: Op) -> VerificationError:
    return VerificationError(
        code="too-deep",
        message=f"{rule.name} built {display_name(type(op))} with data too deep to compare",
        hint="only ops may nest without limit; if the rule wraps its own result, make it decline",
    )


def too_deep() -> VerificationError:
    return VerificationError(
        code="too-deep",
        message="the program nests so deeply that the system ran out of threads for its stacks",
        hint="raise the limit on threads, or keep long sequences in tuple fields",
    )


def unknown_op(
    cls: type, owner: str | None, role: str, allowed: Collection[str]
) -> VerificationError:
    name = display_name(cls)
    if owner is None:
        message = f"{name} belongs to no registered dialect"
        hint = "define it with @operation(dialect), and register that dialect"
    else:
        message = f"{name} is not in the pipeline's {role}, {quoted(sorted(allowed))}"
        hint = f'add "{owner}" to {role}='
    return VerificationError(code="unknown-op", message=message, hint=hint)


def not_a_program(program: object) -> VerificationError:
    return VerificationError(
        code="unknown-op",
        message=f"a pipeline runs on an op, but the program is {brief(program)}",
        hint="pass the root op",
    )


def field_type(op: Op, field: Field) -> VerificationError:
    value, expected = getattr(op, field.name), field.type.spell(display_name)
    culprit = f"{display_name(type(op))}.{field.name}"
    return VerificationError(
        code="field-type",
        message=f"{culprit} holds {brief(value)}, but is declared {expected}",
        hint="build the op with a value of that type, or widen the annotation",
    )


def verifier_raised(function: object, error: BaseException) -> VerificationError:
    return VerificationError(
        code="verifier-raised",
        message=f"verifier {describe(function)} raised {describe_exception(error)}",
        hint="return findings instead of raising, and expect a root of any dialect",
    )


def verifier_result(function: object, result: object) -> VerificationError:
    return VerificationError(
        code="bad-result",
        message=f"verifier {describe(function)} returned {brief(result)}",
        hint="return a list of VerificationError or strings, empty when all is well",
    )
