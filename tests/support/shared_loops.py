"""Graphs in which several arms branch to one loop, with the merges that a front end gives them."""

from support import shapes
from support.graphs import Graph, _Builder, flood

KINDS = ("plain", "busy", "several-exits", "in-a-loop", "nested", "sequence")


def generate(kind, random):
    """Return a graph, and for each shared loop its header and its number of entries."""
    builder = _SharingBuilder(Graph(), random, kind)
    block = builder.graph.add()
    if kind == "in-a-loop":
        builder.outer_loop(block)
    else:
        for _ in range(random.randint(2, 3) if kind == "sequence" else 1):
            block = builder.shared(block, [], nests=kind == "nested")
    return builder.graph, builder.entries


class _SharingBuilder(_Builder):
    def __init__(self, graph, random, kind):
        super().__init__(graph, random, 0)
        self.kind, self.entries = kind, {}

    def work(self, block, exits, end):
        """Go on to `end`, by way of a few valid constructs."""
        for _ in range(0 if self.kind == "plain" else self.random.choice((0, 0, 1))):
            self.budget = self.random.randint(0, 1)
            block = self.random.choice((self.selection, self.switch, self.loop))(block, exits)
        self.branch(block, end)

    def outer_loop(self, block):
        header, body, latch, merge = (self.graph.add() for _ in range(4))
        self.graph.merges[header] = (merge, latch)
        self.branch(block, header)
        self.branch(header, body)
        self.branch(self.shared(body, [merge, latch]), latch)
        self.branch(latch, header, merge)

    def shared(self, block, exits, nests=False):
        door, arm, other, merge = (self.graph.add() for _ in range(4))
        self.graph.merges[block] = (merge,)
        self.branch(block, arm, other)
        self.branch(other, door)
        count = 1 + self.arms(arm, door, merge, self.random.randint(0, 2))
        self.entries[self.region(door, [merge, *exits], nests)] = count
        return merge

    def arms(self, block, door, end, depth):
        """Make a selection of which some arms branch to the door, and return how many do."""
        merge, is_switch = self.graph.add(), self.random.random() < 0.35
        first, *others = arms = [self.graph.add() for _ in range(2 + is_switch)]
        self.graph.merges[block] = (merge,)
        self.graph.switches |= {block} if is_switch else set()
        self.branch(block, *arms)
        self.work(first, [], merge)
        self.work(merge, [], end)
        count = 0
        for arm in others:
            if depth and self.random.random() < 0.5:
                count += self.arms(arm, door, merge, depth - 1)
            else:
                self.work(arm, [], door)
                count += 1
        return count

    def region(self, door, exits, nests):
        """Make a loop, perhaps with a preheader and a tail, and return its header."""
        header = door if self.random.random() < 0.6 else self.graph.add()
        body, latch, merge = (self.graph.add() for _ in range(3))
        if header != door:
            self.work(door, [], header)
        self.graph.merges[header] = (merge, latch)
        self.branch(header, body, merge)
        if self.kind in ("several-exits", "in-a-loop") and self.random.random() < 0.7:
            way_out, rest = self.graph.add(), self.graph.add()
            self.graph.merges[body] = (rest,)
            self.branch(body, way_out, rest)
            self.branch(way_out, self.random.choice([merge, *exits]))
            body = rest
        self.work(self.shared(body, []) if nests else body, [latch, merge], latch)
        self.branch(latch, header)
        self.work(merge, [], self.random.choice(exits))
        return header


def sequence(size):
    """Two else arms that share a loop, over and over."""
    graph = shapes.repeated(size, [[1, 5], [2, 3], [4], [6], [9], [6], [7, 8], [6], [9]])
    for start in range(0, len(graph.successors) - 1, 9):
        graph.merges |= {start: (start + 9,), start + 1: (start + 4,)}
        graph.merges[start + 6] = (start + 8, start + 7)
    return graph


def sequence_without_merges(size):
    return Graph(sequence(size).successors)


def chain(size):
    """Each loop leaves for both of the next two, so copying them all would never end."""
    count = size // 3
    rows = [[1, 4]]
    for start in range(1, 3 * count, 3):
        rows += [[start + 1, start + 2], [start], [start + 3, min(start + 6, 3 * count + 1)]]
    rows[-1] = rows[-1][:1]
    return Graph([*rows, []])


def can_always_end(graph):
    """Whether every reachable block has a way to a return."""
    returns = [block for block, targets in enumerate(graph.successors) if not targets]
    return flood(returns, graph.predecessors().__getitem__).issuperset(graph.reverse_postorder())
