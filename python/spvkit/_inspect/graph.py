"""Control-flow graphs as DOT, and as SVG through Graphviz."""

from __future__ import annotations

import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from spvkit import _native
from spvkit.errors import Diagnostic, Error, _printable, _usage_error
from spvkit.ir import Block, Construct, Function, Id

# Mid-tones on no background, and blocks with a fill of their own, read on light and on dark.
_GREY, _RED = "#7d8590", "#e5484d"
_BOXES = {"loop": "#3b82f6", "continue": "#1f9e8e", "selection": "#bf8700", "switch": "#a371f7"}
_PREAMBLE = (
    'graph [bgcolor="transparent", fontname="Helvetica", fontsize=11, labeljust=l, ranksep=0.3];',
    f'node [shape=box, style="rounded,filled", fillcolor="#f6f8fa", color="{_GREY}", '
    'fontcolor="#1f2328", fontname="Courier", fontsize=11, height=0.3];',
    f'edge [color="{_GREY}", fontcolor="{_GREY}", fontname="Helvetica", fontsize=10, '
    "arrowsize=0.7];",
)
_LONGEST_LINE = 100
_MOST_INSTRUCTIONS = 100
_NOTEBOOK_BLOCKS = 300
_NOTEBOOK_SECONDS = 10
# Faults of a merge instruction that are about the block that it names.
_MERGE_FAULTS = ("merge-dominance", "shared-merge", "merge-target")
# Faults of a branch for which no one of its edges is more to blame than the others.
_BRANCH_FAULTS = ("continue-construct", "same-labels", "switch-case")


def to_dot(functions: Sequence[Function], *, instructions: bool = False) -> str:
    """Draw functions of one module. If there are several, each has a box."""
    faults: dict[int, list[_native.BlockFault]] = defaultdict(list)
    for fault in _native.block_faults(functions[0]._handle) if functions else ():
        faults[fault["block"]].append(fault)
    lines = [*_PREAMBLE]
    for function in functions:
        blocks = function.blocks
        nodes = {block: _node(block, faults[block._slot], instructions) for block in blocks}
        body = [*_nested(function, nodes)]
        if len(functions) > 1:
            body = [_box(f"f{function._slot}", function._label, _GREY), *body, "}"]
        lines += body
        lines += [edge for block in blocks for edge in _edges(block, faults[block._slot])]
    return "".join(["digraph cfg {\n", *(f"  {line}\n" for line in lines), "}\n"])


def to_svg(dot: str, timeout: float | None = None) -> str:
    if (program := shutil.which("dot")) is None:
        hint = "install Graphviz, or ask for DOT"
        raise _usage_error("SVG needs Graphviz's dot, which is not on PATH", hint)
    try:
        done = subprocess.run(
            [program, "-Tsvg"], input=dot.encode(), capture_output=True, timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Error(Diagnostic(code="graphviz", message=f"dot did not run: {error}")) from None
    if done.returncode != 0:
        said = " ".join(done.stderr.decode(errors="replace").split())
        message = f"dot failed: {said or f'it ended with status {done.returncode}'}"
        raise Error(Diagnostic(code="graphviz", message=message))
    return done.stdout.decode(errors="replace")


def for_notebook(function: Function) -> str | None:
    """Return SVG, or `None` to have the notebook show text."""
    try:
        if 0 < len(function.blocks) <= _NOTEBOOK_BLOCKS:
            svg = to_svg(to_dot([function]), _NOTEBOOK_SECONDS)
            return svg[svg.find("<svg") :]
    except Error:
        pass
    return None


def _nested(function: Function, nodes: dict[Block, str]) -> Iterator[str]:
    constructs = function.constructs
    boxed = {block for construct in constructs for block in construct._own_blocks}
    yield from (node for block, node in nodes.items() if block not in boxed)
    waiting: list[Construct | None] = [one for one in reversed(constructs) if not one.parent]
    while waiting:
        if (construct := waiting.pop()) is None:
            yield "}"
            continue
        yield _box(
            f"{construct.kind}{construct.entry._slot}", construct.kind, _BOXES[construct.kind]
        )
        yield from (nodes[block] for block in construct._own_blocks)
        waiting += [None, *reversed(construct.children)]


def _box(key: str, label: str, colour: str) -> str:
    look = f'color="{colour}"; fontcolor="{colour}"; style=rounded;'
    return f"subgraph cluster_{key} {{ label={_quoted([label])}; {look}"


def _node(block: Block, faults: Sequence[_native.BlockFault], instructions: bool) -> str:
    lines = [block._label]
    if instructions:
        *body, last = block.instructions or [block.instruction]
        left_out = ["..."] * (len(body) > _MOST_INSTRUCTIONS)
        lines += [f"  {one}" for one in (*body[:_MOST_INSTRUCTIONS], *left_out, last)]
    elif not block.successors and (opcode := block.terminator.opcode) != "OpLabel":
        lines.append(opcode)
    own = [fault for fault in faults if fault["target"] is None]
    label = _quoted([*lines, *_codes(own)], "\\l" if instructions else "\\n")
    look = _marked(own) if own else f"tooltip={_quoted(lines[:1])}"
    if not block.is_reachable:
        look += ', style="rounded,filled,dashed"'
    return f"b{block._slot} [label={label}, {look}];"


def _edges(block: Block, faults: Sequence[_native.BlockFault]) -> Iterator[str]:
    conditions, branch = _conditions(block), block.terminator._slot
    shared = [one for one in faults if one["code"] in _BRANCH_FAULTS and one["target"] is None]
    shared = [one for one in shared if one["instruction"] == branch]
    by_target = defaultdict(list)
    for fault in faults:
        by_target[fault["target"]].append(fault)
    for target in block.successors:
        own = by_target[target._slot]
        cases = [", ".join(conditions[target.id])] if target.id in conditions else []
        look = [f"label={_quoted([*cases, *_codes(own)])}"] if cases or own else []
        look += [f'{_marked([*own, *shared])}, fontcolor="{_RED}"'] if own or shared else []
        yield _edge(block, target, look)
    # The boxes show sound merges. A faulty one may make no box at all.
    wrong = [fault for fault in faults if fault["code"] in _MERGE_FAULTS]
    if wrong and (merge := block.merge_block):
        look = ["label=merge", "style=dashed", _marked(wrong), f'fontcolor="{_RED}"']
        yield _edge(block, merge, look)


def _edge(source: Block, target: Block, look: Sequence[str]) -> str:
    attributes = f" [{', '.join(look)}]" if look else ""
    return f"b{source._slot} -> b{target._slot}{attributes};"


def _conditions(block: Block) -> dict[int, list[str]]:
    """Say when the block's branch takes each target."""
    branch = block.terminator
    conditions: dict[int, list[str]] = {}
    operands = branch.operands
    if branch.opcode == "OpBranchConditional":
        pairs: Iterable[tuple[object, object]] = zip(("true", "false"), operands[1:], strict=False)
    elif branch.opcode == "OpSwitch":
        pairs = zip(("default", *operands[2::2]), operands[1::2], strict=False)
    else:
        pairs = ()
    for condition, target in pairs:
        if isinstance(target, Id):
            conditions.setdefault(target, []).append(str(condition))
    return conditions


def _codes(faults: Iterable[_native.BlockFault]) -> list[str]:
    return list(dict.fromkeys(fault["code"] for fault in faults))


def _marked(faults: Sequence[_native.BlockFault]) -> str:
    reasons = _quoted([fault["message"] for fault in faults[:5]], "; ", 3 * _LONGEST_LINE)
    return f'color="{_RED}", penwidth=2, class="offending", tooltip={reasons}'


def _quoted(lines: Iterable[str], joint: str = "\\n", longest: int = _LONGEST_LINE) -> str:
    """Graphviz gives a meaning to backslashes and to entities, even between quotes."""
    shown = (_printable(line if len(line) <= longest else f"{line[:longest]}...") for line in lines)
    escaped = (one.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for one in shown)
    # A line is left-aligned by what ends it, so the last needs that too.
    end = joint if joint == "\\l" else ""
    return f'"{joint.join(escaped)}{end}"'
