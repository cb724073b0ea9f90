"""Remakes docs/before-after.svg. It needs spvkit, and Graphviz's dot on PATH."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import spvkit

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples" / "break-two-loops.spvasm"
SVG = "http://www.w3.org/2000/svg"
CAPTION_HEIGHT, GAP = 24, 30


def graph(module):
    command = [sys.executable, "-m", "spvkit", "cfg", "-", "--emit", "svg"]
    done = subprocess.run(command, input=bytes(module), stdout=subprocess.PIPE, check=True)
    drawing = ElementTree.fromstring(done.stdout)
    # An image has no use for tooltips.
    for parent in list(drawing.iter()):
        for title in parent.findall(f"{{{SVG}}}title"):
            parent.remove(title)
        parent.attrib.pop("id", None)
    return drawing


def side_by_side(drawings):
    picture, left, heights = ElementTree.Element(f"{{{SVG}}}svg"), 0, []
    for caption, drawing in drawings.items():
        width, height = (round(float(size)) for size in drawing.get("viewBox").split()[2:])
        look = {"font-family": "Helvetica,sans-serif", "font-size": "14", "fill": "#7d8590"}
        place = {"x": str(left + width // 2), "y": "15", "text-anchor": "middle"}
        ElementTree.SubElement(picture, f"{{{SVG}}}text", look | place).text = caption
        drawing.attrib.update(x=str(left), y=str(CAPTION_HEIGHT))
        drawing.attrib.update(width=str(width), height=str(height))
        picture.append(drawing)
        left += width + GAP
        heights.append(CAPTION_HEIGHT + height)
    picture.attrib.update(width=str(left - GAP), height=str(max(heights)))
    picture.set("viewBox", f"0 0 {left - GAP} {max(heights)}")
    return picture


def main(output=ROOT / "docs" / "before-after.svg"):
    before = spvkit.load(EXAMPLE)
    after = before.copy()
    spvkit.legalize(after)
    drawings = {"Before: a branch leaves two loops": graph(before), "After": graph(after)}
    ElementTree.register_namespace("", SVG)
    ElementTree.ElementTree(side_by_side(drawings)).write(output, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
