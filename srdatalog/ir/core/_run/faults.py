"""The wording of each diagnostic that the driver itself reports. `locating` says where."""

from collections.abc import Collection, Iterable

from .._base.errors import Misfit
from .._base.op import Op, display_name
from .._base.report import VerificationError
from .._base.wording import brief, describe_exception, quoted, with_hint
from .._ops.field_types import foreign_class
from .._ops.layout import Field
from .._ops.printer import summarize
from .._ops.reloading import successor
from .binding import BoundRule

_OUTDATED = "run again the cell or module that still uses the earlier class"


def rule_raised(rule: BoundRule, error: BaseException) -> VerificationError:
    hint = "to leave an op alone, return None or ctx.decline(reason)"
    return raised("rule-raised", rule.name, error, hint)


def raised(code: str, culprit: str, error: BaseException, hint: str) -> VerificationError:
    message = f"{culprit} raised {describe_exception(error)}"
    has_own_hint = with_hint("", "") in message
    return VerificationError(code=code, message=message, hint=None if has_own_hint else hint)


def not_an_op(rule: BoundRule, result: object) -> VerificationError:
    return VerificationError(
        code="bad-result",
        message=f"{rule.name} returned {brief(result)}, which is neither an op nor a list of ops",
        hint="return an op, a list or tuple of ops, or None to decline",
    )


def not_one_op(rule: BoundRule | None, misfit: Misfit) -> VerificationError:
    return VerificationError(
        code="bad-result",
        message=f"{_name(rule)} {misfit}",
        hint="return one op here; a list can be spliced only into a tuple field, "
        "and what ctx.insert_before adds makes a list too",
    )


def copy_refused(op: Op, error: BaseException) -> VerificationError:
    return VerificationError(
        code="bad-result",
        message=f"{display_name(type(op))} refused its new operands: {describe_exception(error)}",
        hint="correct the rule that changed them, or move the check to a verifier",
    )


def undeclared_dialect(rule: BoundRule, cls: type, owner: str | None) -> VerificationError:
    if successor(cls):
        problem, hint = "which has been defined again since", _OUTDATED
    elif owner is None:
        problem = "which no registered dialect owns"
        hint = "define it with @operation(dialect), register that dialect and add it to produces="
    else:
        problem = f"but produces only {quoted(rule.produces)}"
        hint = f'add "{owner}" to produces='
    message = f"{rule.name} built {display_name(cls)}, {problem}"
    return VerificationError(code="undeclared-dialect", message=message, hint=hint)


def not_lowered(op: Op, refusals: Iterable[tuple[BoundRule, object]]) -> VerificationError:
    name = display_name(type(op))
    declined = [f"{rule.id} declined{f': {why}' if why else ''}" for rule, why in refusals]
    return VerificationError(
        code="not-lowered",
        message=f"{summarize(op, 1)} was not lowered: "
        + ("; ".join(declined) or "no lowering matches it"),
        hint=f"register a lowering for {'this case' if declined else name}",
    )


_LIMITS = {
    "max_steps": "max_steps={:,}",
    "firings": "the limit of {:,} firings",
    "work": "the limit of {:,} units of work",
    "nesting": "the limit of {:,} levels of nesting",
}
_AS_GRAPH = "if these ops are values with several users, declare Dialect(..., graph=True)"


def no_fixpoint(
    rules: Iterable[BoundRule], steps: int, limit: str, value: int
) -> VerificationError:
    ids = sorted({rule.id for rule in rules})
    shown = ", ".join(ids[:12]) + (f" and {len(ids) - 12} more" if len(ids) > 12 else "")
    return VerificationError(
        code="no-fixpoint",
        message=f"reached {_LIMITS[limit].format(value)}; "
        f"no fixpoint after {steps:,} steps: {shown} kept firing",
        hint="make each rule decline what it, or the others, produce, or give it a phase with "
        "once=True; if the chain does end, pass a higher max_steps=",
    )


def too_many_positions(rule: BoundRule | None, limit: int) -> VerificationError:
    return VerificationError(
        code="too-many-positions",
        message=f"reached the limit of {limit:,} positions: {_name(rule)} depends on where it "
        "stands, so it is asked once for each path to a shared op",
        hint=f"{_AS_GRAPH}; or else use ctx.config, ctx.inherited, an @analysis or substitute, "
        "which keep sharing, in place of ctx.state, ctx.fresh, ctx.lookup and the ancestors",
    )


def too_many_positions_beside_nodes(limit: int) -> VerificationError:
    return VerificationError(
        code="too-many-positions",
        message=f"reached the limit of {limit:,} positions: beside a graph dialect, a shared op "
        "of a tree dialect is visited once for each path to it",
        hint=_AS_GRAPH,
    )


def sharing_lost(rule: BoundRule | None, before: int, after: int) -> VerificationError:
    return VerificationError(
        code="sharing-lost",
        severity="warning",
        message=f"{before:,} ops became {after:,}: {_name(rule)} depends on where it stands, so "
        "each path to a shared op got a result of its own",
        hint=_AS_GRAPH,
    )


def sharing_dropped(rule: BoundRule) -> VerificationError:
    return VerificationError(
        code="sharing-dropped",
        severity="warning",
        message=f"{rule.name} returned an equal op that only shares more, which is no change in "
        "a tree dialect, so it was dropped",
        hint=_AS_GRAPH,
    )


def rebuilds_ancestors(rule: BoundRule, operands: int) -> VerificationError:
    return VerificationError(
        code="rebuilds-ancestors",
        severity="warning",
        message=f"most of this stage's work was to rebuild the ancestors that {rule.name} reads "
        f"after each change: {operands:,} operands were copied",
        hint="read ctx.snapshot(Cls) for facts that the stage's rules keep true, or ask "
        "ctx.lookup, ctx.uses or ctx.inherited",
    )


def ambiguous_position(rule: BoundRule | None, op: Op) -> VerificationError:
    return VerificationError(
        code="ambiguous-position",
        message=f"{_name(rule)} asked where it stands, but {summarize(op, 1)} is shared, and a "
        "rule above took it from one of several places",
        hint="lower the operand that holds it, or hand the answer down with given=",
    )


def ambiguous_node(rule: BoundRule | None, op: Op, question: str) -> VerificationError:
    return VerificationError(
        code="ambiguous-position",
        message=f"{_name(rule)} asked for {question}, but the node {summarize(op, 1)} has "
        "several users, and the answer is not the same for all",
        hint="ask what all users agree on, as ctx.enclosing(Graph), or put the rule on the user",
    )


def emitted_out_of_reach(rule: BoundRule | None, op: Op) -> VerificationError:
    return VerificationError(
        code="ambiguous-position",
        message=f"{_name(rule)} inserted the statements for {summarize(op, 1)} before its first "
        "user, but this user may not follow them in their block",
        hint="insert before a class of op that encloses or precedes all users; lower a block's "
        "statements in order, and new ones in one call of ctx.lower_all",
    )


def _name(rule: BoundRule | None) -> str:
    return rule.name if rule else "a rule"


def nowhere_to_insert(cls: type, *, was_taken_apart: bool) -> str:
    if was_taken_apart:
        problem = f"the enclosing {cls.__name__} was taken apart by the lowering of an op above it"
        return with_hint(problem, "leave it to a lowering of its own")
    return f"no {cls.__name__} encloses this op, so nothing can be inserted before one"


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
    if successor(cls):
        message, hint = f"{name} has been defined again since this op was built", _OUTDATED
    elif owner is None:
        message = f"{name} belongs to no registered dialect"
        hint = "define it with @operation(dialect), and register that dialect"
    else:
        message = f"{name} is not in the pipeline's {role}, {quoted(sorted(allowed))}"
        hint = f'add "{owner}" to {role}='
    return VerificationError(code="unknown-op", message=message, hint=hint)


def field_type(op: Op, field: Field) -> VerificationError:
    value, expected = getattr(op, field.name), field.type.spell(display_name)
    culprit = f"{display_name(type(op))}.{field.name}"
    hint = "build the op with a value of that type, or widen the annotation"
    if any(map(successor, field.type.mentioned())):
        hint = _OUTDATED
    elif cls := foreign_class(value):
        hint = f"no file can hold this {cls.__name__}: make it a built-in type, or use Encoded"
    return VerificationError(
        code="field-type",
        message=f"{culprit} holds {brief(value)}, but is declared {expected}",
        hint=hint,
    )
