"""An optimiser to test the search on: peepholes.py IN OUT RULE...

Each rule in WRONG is a slip of a kind that compilers have shipped. Those in LEGAL are right.
"""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Instruction:
    result: str
    opcode: str
    operands: list[str]

    def __str__(self) -> str:
        start = f"{self.result} = " if self.result else ""
        return f"{start}{self.opcode} {' '.join(self.operands)}"


class Module:
    def __init__(self, text: str) -> None:
        self.instructions = [parse(line) for line in text.splitlines()]
        self.definitions = {each.result: each for each in self.instructions}
        self.new_constants: list[Instruction] = []

    def width(self, type_id: str) -> int:
        """0 unless it is a scalar integer."""
        definition = self.definitions[type_id]
        return int(definition.operands[0]) if definition.opcode == "OpTypeInt" else 0

    def match(self, value: str, opcode: str) -> list[str] | None:
        """The arguments of the instruction that gives a value, if it has this opcode."""
        definition = self.definitions.get(value)
        return definition.operands[1:] if definition and definition.opcode == opcode else None

    def type_of(self, value: str) -> str:
        return self.definitions[value].operands[0]

    def bits(self, value: str) -> int | None:
        """Those of an integer constant."""
        literal = self.match(value, "OpConstant")
        if not literal or not (width := self.width(self.type_of(value))):
            return None
        return int(literal[0]) % (1 << width)

    def constant(self, type_id: str, bits: int) -> str:
        width = self.width(type_id)
        bits %= 1 << width
        if self.definitions[type_id].operands[1] == "1" and bits >> (width - 1):
            bits -= 1 << width
        name = f"%new{len(self.new_constants)}"
        self.new_constants.append(Instruction(name, "OpConstant", [type_id, str(bits)]))
        self.definitions[name] = self.new_constants[-1]
        return name

    def with_constant(self, value: str, opcode: str) -> tuple[str, int] | None:
        """x and c, if the value is `x op c`."""
        arguments = self.match(value, opcode)
        if not arguments or (bits := self.bits(arguments[1])) is None:
            return None
        return arguments[0], bits

    def __str__(self) -> str:
        opcodes = [each.opcode for each in self.instructions]
        start = opcodes.index("OpFunction")
        ordered = self.instructions[:start] + self.new_constants + self.instructions[start:]
        return "\n".join(map(str, ordered))


def parse(line: str) -> Instruction:
    words = line.split()
    if words[1:2] == ["="]:
        return Instruction(words[0], words[2], words[3:])
    return Instruction("", words[0], words[1:])


# Gives the opcode and arguments that are to compute a value instead, or None.
Rule = Callable[[Module, str], list[str] | None]


def division_to_shift(opcode: str, shift: str) -> Rule:
    def rule(module: Module, value: str) -> list[str] | None:
        if (found := module.with_constant(value, opcode)) and found[1].bit_count() == 1:
            count = module.constant(module.type_of(value), found[1].bit_length() - 1)
            return [shift, found[0], count]
        return None

    return rule


def cancel(outer_opcode: str, inner_opcode: str) -> Rule:
    """(x inner c) outer c is x."""

    def rule(module: Module, value: str) -> list[str] | None:
        outer = module.with_constant(value, outer_opcode)
        inner = outer and module.with_constant(outer[0], inner_opcode)
        if outer and inner and inner[1] == outer[1]:
            return ["OpCopyObject", inner[0]]
        return None

    return rule


def merge(opcode: str) -> Rule:
    """(x op c) op k is x op (c + k)."""

    def rule(module: Module, value: str) -> list[str] | None:
        outer = module.with_constant(value, opcode)
        if outer and (inner := module.with_constant(outer[0], opcode)):
            return [opcode, inner[0], module.constant(module.type_of(value), inner[1] + outer[1])]
        return None

    return rule


def move_across(comparison: str) -> Rule:
    """x + c compared with k is x compared with k - c."""

    def rule(module: Module, value: str) -> list[str] | None:
        outer = module.with_constant(value, comparison)
        if outer and (inner := module.with_constant(outer[0], "OpIAdd")):
            bound = module.constant(module.type_of(outer[0]), outer[1] - inner[1])
            return [comparison, inner[0], bound]
        return None

    return rule


def undo(outer_opcode: str, inner_opcode: str) -> Rule:
    """outer(inner(x)) is x."""

    def rule(module: Module, value: str) -> list[str] | None:
        outer = module.match(value, outer_opcode)
        inner = outer and module.match(outer[0], inner_opcode)
        if inner and module.type_of(inner[0]) == module.type_of(value):
            return ["OpCopyObject", inner[0]]
        return None

    return rule


def negate_constant(opcode: str) -> Rule:
    """(-x) op c is x op (-c)."""

    def rule(module: Module, value: str) -> list[str] | None:
        outer = module.with_constant(value, opcode)
        if outer and (inner := module.match(outer[0], "OpSNegate")):
            return [opcode, inner[0], module.constant(module.type_of(value), -outer[1])]
        return None

    return rule


def swap(opcode: str, swapped: str) -> Rule:
    def rule(module: Module, value: str) -> list[str] | None:
        arguments = module.match(value, opcode)
        return [swapped, arguments[1], arguments[0]] if arguments else None

    return rule


WRONG: dict[str, Rule] = {
    "signed-division-to-shift": division_to_shift("OpSDiv", "OpShiftRightArithmetic"),
    "cancel-product": cancel("OpSDiv", "OpIMul"),
    "cancel-shift": cancel("OpShiftRightArithmetic", "OpShiftLeftLogical"),
    "merge-shifts": merge("OpShiftLeftLogical"),
    "move-across-less": move_across("OpSLessThan"),
    "drop-narrowing": undo("OpSConvert", "OpSConvert"),
    "negate-divisor": negate_constant("OpSDiv"),
}

LEGAL: dict[str, Rule] = {
    "unsigned-division-to-shift": division_to_shift("OpUDiv", "OpShiftRightLogical"),
    "cancel-sum": cancel("OpISub", "OpIAdd"),
    "cancel-xor": cancel("OpBitwiseXor", "OpBitwiseXor"),
    "merge-sums": merge("OpIAdd"),
    "move-across-equal": move_across("OpIEqual"),
    "drop-negations": undo("OpSNegate", "OpSNegate"),
    "drop-float-negations": undo("OpFNegate", "OpFNegate"),
    "negate-factor": negate_constant("OpIMul"),
    "swap-less": swap("OpSLessThan", "OpSGreaterThan"),
    "swap-float-less": swap("OpFOrdLessThan", "OpFOrdGreaterThan"),
    "swap-float-sum": swap("OpFAdd", "OpFAdd"),
}


def run(command: list[str], given: bytes = b"") -> bytes:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def main(source: str, target: str, *names: str) -> None:
    rules = list(LEGAL.values()) + [WRONG[name] for name in names]
    plain = run(["spirv-opt", "--strip-debug", "--ssa-rewrite", source, "-o", "-"])
    module = Module(run(["spirv-dis", "--raw-id", "--no-header", "-"], plain).decode())
    for instruction in module.instructions:
        for rule in rules:
            if replacement := rule(module, instruction.result):
                instruction.opcode, *instruction.operands[1:] = replacement
    assemble = ["spirv-as", "--target-env", "vulkan1.2", "-", "-o", target]
    run(assemble, str(module).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
