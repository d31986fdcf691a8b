"""What a program prints, in or out of SSA form. It shares no arithmetic with the optimizer."""

import math
import operator
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from srdatalog.ir.core import Op, select

from .ops import Apply, Atom, Branch, Call, Const, Do, Function, Pointer, Return, Value


class Trap(Exception):
    """The program did what Bril forbids, after it had `printed` some lines."""

    printed: tuple[str, ...] = ()


class Unset(Trap):
    """It read a variable that has no value. This is the one trap that the optimizer may remove."""


class TooLong(Exception):
    """The program did not end in time."""


@dataclass(eq=False)
class Allocation:
    size: int
    cells: dict[int, "Datum"]


class Address(NamedTuple):
    allocation: Allocation
    offset: int


Datum: TypeAlias = Value | Address
# A call under way. It yields the calls that it makes, and is sent their results.
Frame: TypeAlias = Generator[tuple[str, list[Datum]], Datum | None, Datum | None]

SAMPLES: dict[str, Value] = {"int": 3, "bool": True, "float": 1.5, "char": "a"}
ORDERS = {"eq": (0,), "lt": (-1,), "gt": (1,), "le": (-1, 0), "ge": (0, 1)}
ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
}


def meaning(
    program: Op, args: Sequence[Value] | None = None, steps: int = 20_000
) -> tuple[str, ...]:
    """Run `main`, or else the first function, and return the lines that it prints.

    Without `args`, it gets a sample of each type. Raise `Trap`, or `TooLong` after so many `steps`.
    """
    machine = Machine({function.name: function for function in select(program, Function)}, steps)
    try:
        machine.run(args)
    except Trap as trap:
        trap.printed = tuple(machine.printed)
        raise
    return tuple(machine.printed)


class Machine:
    def __init__(self, functions: dict[str, Function], steps: int) -> None:
        self.functions, self.steps = functions, steps
        self.printed: list[str] = []
        self.heap: set[Allocation] = set()

    def run(self, args: Sequence[Value] | None) -> None:
        main = self.functions.get("main") or next(iter(self.functions.values()), None)
        if main is None or any(isinstance(param.type, Pointer) for param in main.params):
            raise Trap("there is no function to start with")
        given = [SAMPLES[str(param.type)] for param in main.params] if args is None else args
        stack = [self.call(main.name, given)]
        result: Datum | None = None
        while stack:
            try:
                stack.append(self.call(*stack[-1].send(result)))
                result = None
            except StopIteration as stop:
                stack.pop()
                result = stop.value
        if self.heap:
            raise Trap("memory was not freed")

    def call(self, name: str, args: Sequence[Datum]) -> Frame:
        function = self.functions[name]
        blocks, block = {block.label: block for block in function.blocks}, function.blocks[0]
        variables = {param.name: arg for param, arg in zip(function.params, args, strict=True)}

        def read(atom: Atom) -> Datum:
            if isinstance(atom, Const):
                return atom.value
            if atom.name not in variables:
                raise Unset(f"{atom.name} is unset")
            return variables[atom.name]

        while True:
            self.steps -= len(block.body) + 1
            if self.steps < 0:
                raise TooLong(f"@{name} is still running")
            for statement in block.body:
                match statement.value:
                    case Call(callee, operands):
                        result = yield callee, list(map(read, operands))
                    case Apply(opcode, operands):
                        result = self.apply(opcode, list(map(read, operands)))
                    case atom:
                        result = read(atom)
                if not isinstance(statement, Do):
                    if result is None:
                        raise Trap(f"there is no value for {statement.name}")
                    variables[statement.name] = result
            if isinstance(jump := block.exit, Return):
                return None if jump.value is None else read(jump.value)
            if isinstance(jump, Branch):
                if not isinstance(condition := read(jump.condition), bool):
                    raise Trap(f"br cannot take {condition!r}")
                jump = jump.then if condition else jump.otherwise
            variables.update({name: read(arg) for name, arg in jump.args.items()})
            block = blocks[jump.label]

    def apply(self, opcode: str, args: list[Datum]) -> Datum | None:
        match opcode, args:
            case "print", _:
                self.printed.append(" ".join(map(spelled, args)))
            case "alloc", [int(size)] if type(size) is int and size > 0:
                self.heap.add(new := Allocation(size, {}))
                return Address(new, 0)
            case "ptradd", [Address(allocation, offset), int(step)] if type(step) is int:
                return Address(allocation, offset + step)
            case "free", [Address(allocation, 0)] if allocation in self.heap:
                self.heap.remove(allocation)
            case "load", [Address(at, offset)] if at in self.heap and offset in at.cells:
                return at.cells[offset]
            case "store", [Address(at, offset), datum] if at in self.heap and 0 <= offset < at.size:
                at.cells[offset] = datum
            case _:
                return compute(opcode, args)
        return None


def compute(opcode: str, args: list[Datum]) -> Value:
    match opcode, args:
        case "not", [bool(p)]:
            return not p
        case "and" | "or", [bool(p), bool(q)]:
            return (p and q) if opcode == "and" else (p or q)
        case _, [bool(), *_] | [_, bool()]:
            pass  # To Python it is an integer, but not to Bril.
        case "add" | "sub" | "mul", [int(a), int(b)]:
            return signed(int(ARITHMETIC[opcode](a, b)))
        case "div", [int(a), int(b)] if b:
            return signed(abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1))
        case "fadd" | "fsub" | "fmul", [float(x), float(y)]:
            return ARITHMETIC[opcode[1:]](x, y)
        case "fdiv", [float(x), float(y)]:
            return x / y if y else x * math.copysign(math.inf, y)
        case _, [int(a), int(b)] if opcode in ORDERS:
            return (a > b) - (a < b) in ORDERS[opcode]
        case "feq" | "flt" | "fgt" | "fle" | "fge", [float(x), float(y)]:
            return not (math.isnan(x) or math.isnan(y)) and (x > y) - (x < y) in ORDERS[opcode[1:]]
        case "ceq" | "clt" | "cgt" | "cle" | "cge", [str(c), str(d)]:
            return (c > d) - (c < d) in ORDERS[opcode[1:]]
        case "char2int", [str(c)]:
            return ord(c)
        case "int2char", [int(a)] if 0 <= a < 0xD800 or 0xE000 <= a < 0x110000:
            return chr(a)
    raise Trap(f"{opcode} cannot take {', '.join(map(spelled, args))}")


def signed(number: int) -> int:
    return int.from_bytes((number % 2**64).to_bytes(8), signed=True)


def spelled(datum: Datum) -> str:
    if isinstance(datum, Address):
        return "a pointer"
    return str(datum).lower() if isinstance(datum, bool) else str(datum)
