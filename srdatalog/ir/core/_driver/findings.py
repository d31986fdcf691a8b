"""The wording of what verification finds."""

from .._base.op import Location, Op, display_name
from .._base.report import Related, VerificationError
from .._base.wording import brief
from .._ops.name_checks import NameFault
from .._registry.callables import describe
from .._run.faults import raised


def name_fault(fault: NameFault) -> VerificationError:
    namespace, name = fault.key
    if fault.bound is None:
        return _unbound_name(namespace, name)
    if fault.kind == "duplicate":
        return _duplicate_name(namespace, name, fault.bound.op, fault.place.op)
    binder, over = display_name(type(fault.place.op)), fault.bound.mark.over
    if isinstance(over, type):
        problem = f"for the {over.__name__} around it, but there is none"
        hint = f"put it inside a {over.__name__}"
    else:
        problem = "for the later items of its tuple, but stands in no tuple"
        hint = "make it an item of a tuple, or let the op that holds it bind the name"
    message = f'{binder} binds the {namespace} "{name}" {problem}'
    return VerificationError(code="misplaced-binder", message=message, hint=hint)


def not_a_program(program: object) -> VerificationError:
    return VerificationError(
        code="unknown-op",
        message=f"a pipeline runs on an op, but the program is {brief(program)}",
        hint="pass the root op",
    )


def _unbound_name(namespace: str, name: str) -> VerificationError:
    return VerificationError(
        code="unbound-name",
        message=f'the {namespace} "{name}" is not bound here',
        hint="bind it first, or correct the name",
    )


def _duplicate_name(namespace: str, name: str, first: Op, again: Op) -> VerificationError:
    has_place = first is not again and isinstance(first.location, Location)
    related = (Related(message="first bound here", location=first.location),) if has_place else ()
    return VerificationError(
        code="duplicate-name",
        message=f'the {namespace} "{name}" is bound twice in one scope',
        hint="rename one of them",
        related=related,
    )


def verifier_raised(function: object, error: BaseException) -> VerificationError:
    hint = "return findings instead of raising, and expect a root of any dialect"
    return raised("verifier-raised", f"verifier {describe(function)}", error, hint)


def verifier_result(function: object, result: object) -> VerificationError:
    return VerificationError(
        code="bad-result",
        message=f"verifier {describe(function)} returned {brief(result)}",
        hint="return a list of VerificationError or strings, empty when all is well",
    )
