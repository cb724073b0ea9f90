"""Types and entry points."""

from __future__ import annotations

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

    def part(self, index: int) -> Type:
        """Return the type that an index selects: a member, or for any index the element."""
        kind = self.kind
        if kind == "Struct":
            return Type._defining(self._module, self._words[2 + self._member(index)])
        if kind in ("Vector", "Matrix", "Array", "RuntimeArray") and (element := self.element):
            return element
        raise _usage_error(f"{self!r} has no parts")

    @property
    def member_names(self) -> tuple[str | None, ...]:
        names = {
            found.operands[1]: str(found.operands[2]) for found in self._annotations("OpMemberName")
        }
        return tuple(map(names.get, range(len(self.members))))

    def set_member_name(self, member: int, name: str | None) -> None:
        old = [found for found in self._annotations("OpMemberName") if found.words[2] == member]
        if [found.operands[2] for found in old] != [name]:
            self._rename(old, "OpMemberName", name, self._member(member))

    @property
    def layout(self) -> Layout:
        """The offsets, sizes and strides that its decorations give it and all its parts."""
        return layout_of(self)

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

    @property
    def execution_model(self) -> str:
        """Such as `Vertex`, `Fragment` or `GLCompute`."""
        return str(self._operands[0])

    @property
    def function(self) -> Function:
        return Function._defining(self._module, self._operands[1], "OpFunction")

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
        function = self._operands[1]
        modes = (
            mode.operands for mode in self._module.find("OpExecutionMode", "OpExecutionModeId")
        )
        return {str(mode[1]): mode[2:] for mode in modes if mode[0] == function}

    def _summary(self) -> str:
        return f"{self.execution_model} {self.name!r}"
