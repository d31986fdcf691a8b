"""Bril programs for the tests: from a terse text, or at random."""

import json
import re


def parse(text):
    """Read Bril's text form, in which a type that is left out is `int`."""
    functions = []
    for name, params, result, body in re.findall(
        r"@(\w+)\((.*?)\)(?:: (\S+))? \{(.*?)\}", text, re.S
    ):
        args = [{"name": x, "type": kind(y)} for x, y in re.findall(r"(\w+)(?:: ([^,]+))?", params)]
        items = re.findall(r"\.(\w+):|(?:(\w+)(?:: (\S+))? = )?(\w+)([^;]*);", body)
        function = {"name": name, "args": args, "instrs": [item(*parts) for parts in items]}
        functions.append(function | ({"type": kind(result)} if result else {}))
    return {"functions": functions}


def kind(text):
    return {"ptr": kind(text[4:-1])} if text.startswith("ptr<") else text or "int"


def item(label, dest, dest_type, op, rest):
    if label:
        return {"label": label}
    made = {"op": op} | ({"dest": dest, "type": kind(dest_type)} if dest else {})
    if op == "const":
        return made | {"value": json.loads(rest)}
    for word in rest.split():
        key = {"@": "funcs", ".": "labels"}.get(word[0], "args")
        made.setdefault(key, []).append(word.lstrip("@."))
    return made


# Many of these names are those that the optimizer would make up.
VARIABLES = {
    "int": ["a", "a_0", "c_0", "spare_0"],
    "bool": ["p", "a_1"],
    "float": ["x", "c_1"],
    "char": ["c"],
    "ptr<int>": ["q", "q_0"],
}
LABELS = ["b0", "b1", "edge_0", "back_0", "b0_0", "a", "b2", "edge_1"]
CONSTANTS = {
    "int": ["0", "0", "1", "1", "2", "-1", "-7", "97", str(2**63 - 1), str(-(2**63))],
    "bool": ["true", "false"],
    "float": ["0.0", "-0.0", "1", "1.0", "-2.5", "1e308", "5e-324"],
    "char": ['"a"', '"0"', '"\\u00e9"', '"\\ud83d\\ude00"'],
}
ORDERS = ["eq", "lt", "gt", "le", "ge"]
OPERATIONS = [
    *((op, "int", "int", "int") for op in ["add", "sub", "mul"] * 4 + ["div"]),
    *((op, "float", "float", "float") for op in ["fadd", "fsub", "fmul", "fdiv"]),
    *((x[0].strip("i") + op, "bool", x, x) for x in ["int", "float", "char"] for op in ORDERS),
    *((op, "bool", "bool", "bool") for op in ["and", "or"]),
    *(("id", x, x) for x in [*VARIABLES, "int", "int", "int"]),
    ("not", "bool", "bool"),
    ("char2int", "int", "char"),
    ("load", "int", "ptr<int>"),
]


def random_program(random):
    """`main` takes two integers and a float. Flow is arbitrary, until a counter runs out."""
    results = [random.choice([None, *VARIABLES]) for _ in range(random.randrange(3))]
    cells = "one = const 1; two = const 2; m: ptr<int> = alloc two; store m a;"
    cells += "m2: ptr<int> = ptradd m one; store m2 a_0; fuel = const 12;"
    text = f"@main(a, a_0, x: float) {{ {cells} {body(random, results, 'free m; ret;')} }}"
    for number, result in enumerate(results):
        end = f"ret {random.choice(VARIABLES[result])};" if result else "ret;"
        text += f"@f{number}(fuel, m: ptr<int>, a, a_0, x: float){f': {result}' if result else ''}"
        text += f" {{ {body(random, results, end)} }}"
    return parse(text)


def body(random, results, end):
    def some(of):
        return random.choice(VARIABLES[of])

    def define(name, of):
        value = f"const {random.choice(CONSTANTS[of])}" if of in CONSTANTS else "id m"
        return f"{name}: {of} = {value};"

    def burn(label):
        return f"one = const 1; fuel = sub fuel one; go: bool = gt fuel one; br go .{label} .end;"

    def statement():
        of, (op, result, *operands) = random.choice(list(VARIABLES)), random.choice(OPERATIONS)
        label = f"l{random.getrandbits(40)}"
        match random.randrange(16):
            case 0 | 1:
                return define(some(of), of)
            case 2 | 3:
                return f"print {some(random.choice(list(CONSTANTS)))};"
            case 4:
                of = random.choice(list(CONSTANTS))
                return f"any: {of} = id {some(of)}; is_int: bool = const {json.dumps(of == 'int')};"
            case 5:
                return "t = id a; a = id a_0; a_0 = id c_0; c_0 = id t;"
            case 6:
                return random.choice(
                    [
                        f"store {some('ptr<int>')} {some('int')};",
                        f"k = const {random.randrange(2)}; q: ptr<int> = ptradd m k;",
                        "k = char2int c; c: char = int2char k;",
                        "k = sub a a_0; z = const 0; p: bool = eq k z;",
                        "print any;",
                        f"br is_int .{label} .n{label}; .{label}: a = mul any any; .n{label}:",
                    ]
                )
            case 7 if results:
                number = random.randrange(len(results))
                dest = f"{some(results[number])}: {results[number]} = " if results[number] else ""
                call = f"call @f{number} k m {some('int')} {some('int')} {some('float')};"
                return f"{burn(label)} .{label}: k = const 2; k = div fuel k; {dest}{call}"
        return f"{some(result)}: {result} = {op} {' '.join(map(some, operands))};"

    labels = random.sample(LABELS, random.randrange(len(LABELS)))
    every = [(name, of) for of in VARIABLES for name in VARIABLES[of]] + [("any", "int")]
    others = [(name, of) for name, of in every if name not in ("a", "a_0", "x")]
    text = [define(name, of) for name, of in others if random.random() < 0.95]
    text.append("is_int: bool = const false;")
    for number in range(len(labels) + 1):
        text += [statement() for _ in range(random.choice([0, 0, 1, 2, 4, 8]))]
        ahead = [*labels[number:] * 3, "end"]
        first, second = random.choice(ahead), random.choice(ahead)
        exits = ["", f"jmp .{first};", *[f"br {some('bool')} .{first} .{second};"] * 2]
        text.append(random.choice(exits + [burn(random.choice(labels or ahead))] * 2))
        text += [f".{label}:" for label in labels[number : number + 1]]
    text += [".end:", f"print {some('int')} {some('int')} {some('bool')} {some('float')};", end]
    return " ".join([*text, *(define(*each) for each in every), ".last:"])
