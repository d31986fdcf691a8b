"""The numbers that steer the search and the shrinker. None of them decides whether a rule is wrong.

*Work* is counted instead of time, so that a seed repeats. One unit is about a microsecond.
"""

# The budget, which `effort` scales, and the share of it for each part of the search.
WORK_IN_ALL = {"plain": 28_000_000, "linked": 42_000_000}  # By names, or as a graph.
SOLVING_IN_ALL = {"plain": 30_000_000, "linked": 5_000_000}
LEAST_FOR_A_RULE = {"plain": 500_000, "linked": 2_000_000}  # Whatever that makes in all.
MOST_FOR_A_RULE, SOLVING_FOR_A_RULE = 12_000_000, 4_000_000
WARM_UP = {"seeded": 0.015, "easy": 0.05, "hard": 0.25, "barren": 0.5}
SURVEY, BEFORE_SOLVING, AFTER_SOLVING, TOGETHER = 0.04, 0.3, 0.55, 0.08
HEAD_START = 150_000  # Of a sweep over another that is less promising.
TURN = 20_000  # A rule is served for so long at a time.
SHARE_OF_THE_WHOLE = 0.3  # For sweeping the seeds through the pipeline, over that of all rules.
SHARE_OF_A_NEEDED_RULE = 0.4  # A lowering, say, is also tried in the turns of other rules.
SHARES = {"sweep": 3.0, "mutate": 4.0, "probe": 3.0, "blind probe": 0.3}  # Of one rule's work.
SHARES_WITH_SEEDS = SHARES | {"sweep": 4.0, "mutate": 2.0}  # A fault is often one edit from a seed.
WORK_TO_SHRINK = 8_000_000  # For one failure.
OPS_TO_SHRINK, OPS_TO_TRIM = 400_000, 8000  # In all candidates: for `bisect`, and for a long seed.

# What things cost. Making and running a program also cost so much for each op.
WORK_TO_EDIT, WORK_TO_RUN, WORK_TO_FIRE, WORK_TO_HANG = 90, 350, 15, 30_000
WORK_TO_LEARN, WORK_FOR_A_VALUE, WORK_FOR_AN_OP = 600, 55, 7
LINES_PER_WORK, LEAST_LINES = 4, 2000  # Of the evaluator, which may always run so many.
SLOW_EVALUATOR = 1000  # Microseconds outside Python, from which its calls are timed.

# Chances.
FRESH_PROGRAM, OTHER_PROGRAM = 0.05, 0.1  # In place of a rule's smallest.
OTHER_ROUTE, INTERESTING_MODEL, KNOWN_LEAF, KNOWN_PART = 0.15, 0.85, 0.7, 0.35
MENTIONED = 0.6  # A class or a constant that the rule mentions is preferred.
KNOWN_NAME = 0.7  # A reference takes a name that the program has, rather than get a new binder.
SLIGHT, PROBE_IN_A_PROGRAM = 0.8, 0.01  # For a probe.

# Weights, and lists to choose from.
SOURCES_OF_A_VALUE = {"program": 20, "corpus": 10, "rule": 5, "new": 65}
SOURCES_OF_A_NUMBER = {"rule": 25, "near": 15, "small": 25, "end": 12, "power": 11, "any": 12}
MENTIONED_WEIGHT, RARE_WEIGHT = 6.0, 0.3  # Of a form.
SHOWN = 8  # Of a program to vary, if the rule's result bears on its meaning.
LENGTHS = (1.0, 3.0, 3.0, 1.0, 0.3)  # Of a container, above its shortest.
PROGRAM_SIZES, PART_SIZES, STACKED = (2, 3, 4, 5, 7, 9, 12), (1, 1, 2, 3, 3, 5), (1, 1, 1, 2, 2, 3)
MUTATIONS = {"other_data": 5, "other_op": 6, "any_edit": 13, "wrap": 4, "resize": 4, "use_name": 8}
TURNS_OF_OPCODES, TURNS_OF_LITERALS, TURNS_OF_VALUES = 4, 2, 3  # In a sweep. Other edits have 1.

# Sizes, in ops, and counts.
LARGEST_PART, LARGEST_PROGRAM = 15, 40  # Unless it comes from a larger seed.
SMALL_PROGRAM = 200  # The shrinker takes shortcuts in a larger one.
FEW, SEVERAL, MANY = 6, 24, 100  # Of the candidates, examples or values of one kind.
FRUITLESS = {"seeded": 100, "easy": 200, "hard": 1500, "barren": 2500}  # In a row end a warm-up.
COMMUTED = 300  # Programs that are varied, for each class with commutative fields.
DOUBTS = 3  # How often a rule gets the benefit of the doubt, before that is taken as its way.

# Limits on a run.
STEPS, PATIENT_STEPS, STEPS_FOR_AN_OP = 100, 20_000, 20
PATIENCE = 5.0  # Seconds, after which a rule is taken to hang.
SLACK = 10  # A result may run for so many times as long as any source program.
SLOWER, LEAST_SECONDS = 20, 0.5  # `bisect` gives up a candidate that exceeds both.
MODEST = 256  # On numbers up to this, no rule has an excuse for running out of time or memory.
