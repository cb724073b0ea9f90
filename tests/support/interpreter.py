"""Runs the few opcodes that generated programs use, straight from a binary's words.

It reaches what a driver cannot: huge functions, deep nesting and unstructured control flow. It is
stricter than a driver too, since computing with an undefined value raises.
"""

import operator
from collections import defaultdict

from support.binaries import LOOP_MERGE, SELECTION_MERGE, instructions

MASK = 0xFFFFFFFF
UNDEF, CONSTANT, VARIABLE, LOAD, STORE, ACCESS_CHAIN, COPY_OBJECT = 1, 43, 59, 61, 62, 65, 83
PHI, LABEL, BRANCH, CONDITIONAL, SWITCH, RETURN = 245, 248, 249, 250, 251, 253
INPUT = 1
BOOLEANS = {41: True, 42: False}
BINARY = {
    128: operator.add,
    132: operator.mul,
    137: operator.mod,
    170: lambda left, right: left - right == 0,
    171: lambda left, right: left - right != 0,
    172: operator.gt,
    194: operator.rshift,
}


class Interpreter:
    """For a module with one function, and a buffer that is one array of words."""

    def __init__(self, binary):
        self.constants, self.blocks, self.phis = {}, {}, defaultdict(list)
        label = None
        for opcode, operands in instructions(binary):
            if opcode == LABEL:
                label = operands[0]
                self.blocks[label] = []
            elif opcode == PHI:
                self.phis[label].append(
                    (operands[1], dict(zip(operands[3::2], operands[2::2], strict=True)))
                )
            elif label and opcode not in (LOOP_MERGE, SELECTION_MERGE):
                self.blocks[label].append((opcode, operands))
            elif opcode in (CONSTANT, UNDEF):
                self.constants[operands[1]] = operands[2] if opcode == CONSTANT else None
            elif opcode in BOOLEANS:
                self.constants[operands[1]] = BOOLEANS[opcode]
            elif opcode == VARIABLE:
                self.constants[operands[1]] = "lane" if operands[2] == INPUT else ()

    def run(self, words, lanes):
        memory = {(0, index): word for index, word in enumerate(words)}
        for lane in range(lanes):
            memory["lane"] = lane
            self._invoke(memory)
        return [memory[0, index] for index in range(len(words))]

    def _invoke(self, memory):
        values, label = dict(self.constants), next(iter(self.blocks))
        while (target := self._block(label, values, memory)) is not None:
            values.update([(phi, values[entries[label]]) for phi, entries in self.phis[target]])
            label = target

    def _block(self, label, values, memory):
        for opcode, operands in self.blocks[label]:
            if opcode in BINARY:
                values[operands[1]] = (
                    BINARY[opcode](values[operands[2]], values[operands[3]]) & MASK
                )
            elif opcode == LOAD:
                values[operands[1]] = memory[values[operands[2]]]
            elif opcode == STORE:
                memory[values[operands[0]]] = int(values[operands[1]])
            elif opcode == VARIABLE:
                values[operands[1]] = f"local {operands[1]}"
                memory[values[operands[1]]] = None
            elif opcode == COPY_OBJECT:
                values[operands[1]] = values[operands[2]]
            elif opcode == ACCESS_CHAIN:
                values[operands[1]] = (*values[operands[2]], *(values[id] for id in operands[3:]))
            else:
                return _follow(opcode, operands, values)
        raise AssertionError(f"block {label} has no terminator")


def _follow(opcode, operands, values):
    if opcode == BRANCH:
        return operands[0]
    if opcode == CONDITIONAL:
        return operands[1] if int(values[operands[0]]) else operands[2]
    if opcode == SWITCH:
        cases = dict(zip(operands[2::2], operands[3::2], strict=True))
        return cases.get(int(values[operands[0]]), operands[1])
    assert opcode == RETURN, f"reached opcode {opcode}"
    return None
