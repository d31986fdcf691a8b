"""What the search keeps of a program is what it cannot do without."""

from srdatalog.ir.core import Dialect, Op, operation, select
from srdatalog.testing._programs.grammar import Grammar
from srdatalog.testing._programs.trimming import trimmed

SCRIPT = Dialect(name="script")


@operation(SCRIPT)
class Say(Op):
    word: str
    is_loud: bool = False


@operation(SCRIPT)
class Scene(Op):
    lines: tuple[Op, ...]
    ending: Op | None = None


def trim(program, will_do):
    grammar = Grammar([Say, Scene], [Scene], {}, (), 0)
    return trimmed(program, grammar, lambda edit: new if will_do(new := edit()) else None)


def words(program):
    return {op.word for op in select(program, Say)}


def test_items_options_and_choices_that_do_not_matter_go():
    program = Scene((Say("a"), Scene((Say("b", True), Say("c")), Say("d"))), Say("e"))
    assert trim(program, lambda x: "b" in words(x)) == Scene((Scene((Say("b"),)),))


def test_an_item_goes_once_the_one_that_needed_it_has_gone():
    def will_do(program):
        return "end" in words(program) and ("use" not in words(program) or "def" in words(program))

    program = Scene((Say("use"), Say("def"), Say("end")))
    assert trim(program, will_do) == Scene((Say("end"),))
