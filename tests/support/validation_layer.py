"""The Khronos validation layer, which judges each call to Vulkan."""

import json
import os
from pathlib import Path

from support import oracles

NAME = "VK_LAYER_KHRONOS_validation"


def environment(folder):
    """The variables that put each new Vulkan instance under the layer, which prints to stdout.

    The manifest is written here, because a packaged one expects its library on the search path.
    """
    library = os.environ.get("SPVKIT_VALIDATION_LAYER", "")
    if not Path(library).is_file():
        oracles.missing("the Vulkan validation layer")
    layer = {
        "name": NAME,
        "type": "GLOBAL",
        "library_path": library,
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "validation",
    }
    (folder / "layer.json").write_text(json.dumps({"file_format_version": "1.2.0", "layer": layer}))
    return {"VK_LAYER_PATH": str(folder), "VK_INSTANCE_LAYERS": NAME}


def errors(capfd):
    """What was printed since the last call, if any of it is a message of error severity."""
    said = capfd.readouterr().out
    return said if "Validation Error" in said else ""
