"""Types and entry points."""

from __future__ import annotations

from typing import Literal

from spvkit import _native
from spvkit.errors import _usage_error
from spvkit.ir._functions import Function
from spvkit.ir._instructions import Instruction
from spvkit.ir._layout import Layout, layout_of
from spvkit.ir._operands import Operand
from spvkit.ir._results import Definition
from spvkit.ir._view import View


class Type(Definition):
    """A type. A property that its kind does not have is `None` or empty."""

    __slots__ = ()

    kind = _native.View._kind
    """Its opcode without `OpType`: `Int`, `Float`, `Vector`, `Struct`, `Pointer`..."""
    width = _native.View._width
    """The bits in an integer or float."""
    element = _native.View._element
    """The component, column, element, sampled type or pointee."""
    members = _native.View._members
    member_decorations = _native.View._member_decorations
    """The decorations of each member, each with its parameters."""

    @property
    def signed(self) -> bool | None:
        return self._words[3] != 0 if self.kind == "Int" else None

    @property
    def length(self) -> int | None:
        """The components, columns or elements, unless specialization can change their number."""
        if self.kind in ("Vector", "Matrix"):
            return self._words[3]
        constant = self._module.definition(self._words[3]) if self.kind == "Array" else None
        return int(constant.operands[0]) if constant and constant.opcode == "OpConstant" else None

    @property
    def member_count(self) -> int:
        """The length of `members`, found without making them."""
        return self._word_count - 2 if self.kind == "Struct" else 0

    def part(self, index: int) -> Type:
        """Return the type that an index selects: a member, or for any index the element."""
        kind = self.kind
        if kind == "Struct":
            return Type._defining(self._module, self._word(2 + self._member(index)))
        if kind in ("Vector", "Matrix", "Array", "RuntimeArray") and (element := self.element):
            return element
        raise _usage_error(f"{self!r} has no parts")

    @property
    def member_names(self) -> tuple[str | None, ...]:
        names = {
            found.operands[1]: str(found.operands[2]) for found in self._annotations("OpMemberName")
        }
        return tuple(map(names.get, range(self.member_count)))

    def member_name(self, member: int) -> str | None:
        names = self._annotations("OpMemberName", self._member(member))
        return str(names[-1].operands[2]) if names else None

    def set_member_name(self, member: int, name: str | None) -> None:
        old = self._annotations("OpMemberName", self._member(member))
        if [found.operands[2] for found in old] != [name]:
            self._rename(old, "OpMemberName", name, member)

    @property
    def layout(self) -> Layout:
        """The offsets, sizes and strides that its decorations give it and all its parts."""
        return layout_of(self, None)

    def layout_by(self, rule: Literal["std140", "std430", "scalar"]) -> Layout:
        """Return the layout that a rule gives it, whatever its decorations. WGSL's is `std430`."""
        return layout_of(self, rule)

    @property
    def storage_class(self) -> str | None:
        return str(self._operands[0]) if self.kind in ("Pointer", "UntypedPointerKHR") else None


class EntryPoint(View):
    __slots__ = ()

    @property
    def instruction(self) -> Instruction:
        return Instruction(self._module, self._slot)

    @property
    def name(self) -> str:
        return str(self._operands[2])

    execution_model = _native.View._execution_model
    """Such as `Vertex`, `Fragment` or `GLCompute`."""

    @property
    def function(self) -> Function:
        return Function._defining(self._module, self._word(2), "OpFunction")

    @property
    def interface(self) -> tuple[Instruction, ...]:
        """The global variables that it lists."""
        self._handle.settle()
        return tuple(Instruction._defining(self._module, id) for id in self._operands[3:])

    @property
    def variables(self) -> tuple[Instruction, ...]:
        """The global variables that its function and all callees name, listed or not."""
        return Instruction._all(
            self._module, _native.entry_point_variables(self._handle, self._slot)
        )

    @property
    def execution_modes(self) -> dict[str, tuple[Operand, ...]]:
        """Each with its parameters."""
        function = self._module.definition(self._word(2))
        uses = function.uses if function else ()
        modes = (use.operands for use in uses if use.opcode.startswith("OpExecutionMode"))
        return {str(mode[1]): mode[2:] for mode in modes if mode[0] == self._word(2)}

    def _summary(self) -> str:
        return f"{self.execution_model} {self.name!r}"
