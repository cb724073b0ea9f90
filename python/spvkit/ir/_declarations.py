"""Types and entry points."""

from __future__ import annotations

from spvkit import _native
from spvkit.errors import _usage_error
from spvkit.ir._functions import Function
from spvkit.ir._instructions import Instruction
from spvkit.ir._layout import Layout, layout_of
from spvkit.ir._operands import Operand, operands_of
from spvkit.ir._results import Decorations, Definition, setting_of
from spvkit.ir._view import View

# For each kind of type that has an element, the position of that operand.
_ELEMENT_OPERANDS = {
    "Vector": 0,
    "Matrix": 0,
    "Array": 0,
    "RuntimeArray": 0,
    "Image": 0,
    "SampledImage": 0,
    "Pointer": 1,
}


class Type(Definition):
    """A type. A property that its kind does not have is `None` or empty."""

    __slots__ = ()

    @property
    def kind(self) -> str:
        """Its opcode without `OpType`: `Int`, `Float`, `Vector`, `Struct`, `Pointer`..."""
        return _native.opcode(self._module._handle, self._slot).removeprefix("OpType")

    @property
    def width(self) -> int | None:
        """The bits in an integer or float."""
        return self._facts["words"][2] if self.kind in ("Int", "Float") else None

    @property
    def signed(self) -> bool | None:
        return self._facts["words"][3] != 0 if self.kind == "Int" else None

    @property
    def element(self) -> Type | None:
        """The component, column, element, sampled type or pointee."""
        position = _ELEMENT_OPERANDS.get(self.kind)
        if position is None:
            return None
        return Type._defining(self._module, operands_of(self)[position])

    @property
    def length(self) -> int | None:
        """The components, columns or elements, unless specialization can change their number."""
        if self.kind in ("Vector", "Matrix"):
            return self._facts["words"][3]
        constant = (
            self._module.definition(self._facts["words"][3]) if self.kind == "Array" else None
        )
        return int(constant.operands[0]) if constant and constant.opcode == "OpConstant" else None

    @property
    def members(self) -> tuple[Type, ...]:
        ids = operands_of(self) if self.kind == "Struct" else ()
        return tuple(Type._defining(self._module, member) for member in ids)

    def part(self, index: int) -> Type:
        """Return the type that an index selects: a member, or for any index the element."""
        kind = self.kind
        if kind == "Struct":
            return Type._defining(self._module, self._facts["words"][2 + self._member(index)])
        if kind not in ("Vector", "Matrix", "Array", "RuntimeArray"):
            raise _usage_error(f"{self!r} has no parts")
        return Type._defining(self._module, self._facts["words"][2])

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
    def member_decorations(self) -> tuple[Decorations, ...]:
        """The decorations of each member, each with its parameters."""
        members: list[Decorations] = [{} for _ in self.members]
        for index, slot in _native.member_decorations(self._handle, self._slot):
            if index < len(members):
                members[index].update([setting_of(Instruction(self._module, slot))])
        return tuple(members)

    @property
    def layout(self) -> Layout:
        """The offsets, sizes and strides that its decorations give it and all its parts."""
        return layout_of(self)

    @property
    def storage_class(self) -> str | None:
        return str(operands_of(self)[0]) if self.kind in ("Pointer", "UntypedPointerKHR") else None


class EntryPoint(View):
    __slots__ = ()

    @property
    def instruction(self) -> Instruction:
        return Instruction(self._module, self._slot)

    @property
    def name(self) -> str:
        return str(operands_of(self)[2])

    @property
    def execution_model(self) -> str:
        """Such as `Vertex`, `Fragment` or `GLCompute`."""
        return str(operands_of(self)[0])

    @property
    def function(self) -> Function:
        return Function._defining(self._module, operands_of(self)[1], "OpFunction")

    @property
    def interface(self) -> tuple[Instruction, ...]:
        """The global variables that it lists."""
        self._handle.settle()
        return tuple(Instruction._defining(self._module, id) for id in operands_of(self)[3:])

    @property
    def variables(self) -> tuple[Instruction, ...]:
        """The global variables that its function and all callees name, listed or not."""
        return Instruction._all(
            self._module, _native.entry_point_variables(self._handle, self._slot)
        )

    @property
    def execution_modes(self) -> dict[str, tuple[Operand, ...]]:
        """Each with its parameters."""
        function = operands_of(self)[1]
        modes = (
            mode.operands for mode in self._module.find("OpExecutionMode", "OpExecutionModeId")
        )
        return {str(mode[1]): mode[2:] for mode in modes if mode[0] == function}

    def _summary(self) -> str:
        return f"{self.execution_model} {self.name!r}"
