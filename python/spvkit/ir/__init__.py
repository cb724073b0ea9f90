"""A module, and views of its parts.

A view stays right while passes change the module. Once its instruction is gone, using it raises
`StaleViewError`.
"""

from spvkit._native import nearest_float
from spvkit.ir._copies import Copies
from spvkit.ir._declarations import EntryPoint, Type
from spvkit.ir._forms import Form
from spvkit.ir._functions import Block, Function
from spvkit.ir._graphs import Construct, DominatorTree, Loop
from spvkit.ir._instructions import Effects, Instruction
from spvkit.ir._layout import Layout
from spvkit.ir._liveness import Liveness
from spvkit.ir._module import Module
from spvkit.ir._operands import Id
from spvkit.ir._pointer_sites import PointerSites

__all__ = [
    "Block",
    "Construct",
    "Copies",
    "DominatorTree",
    "Effects",
    "EntryPoint",
    "Form",
    "Function",
    "Id",
    "Instruction",
    "Layout",
    "Liveness",
    "Loop",
    "Module",
    "PointerSites",
    "Type",
    "nearest_float",
]
