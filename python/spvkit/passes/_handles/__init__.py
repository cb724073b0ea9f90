"""The passes for textures, samplers and descriptor arrays."""

from spvkit.passes._handles.arrays import SplitDescriptorArrays
from spvkit.passes._handles.attachments import FetchInputAttachments
from spvkit.passes._handles.combined import SplitCombinedSamplers
from spvkit.passes._handles.comparisons import SeparateComparisons
from spvkit.passes._handles.dimensions import LowerImageDimensions
from spvkit.passes._handles.instructions import LowerImageInstructions
from spvkit.passes._handles.layers import SupplyLayerCounts
from spvkit.passes._handles.sparse import LowerSparseImages
from spvkit.passes._handles.storage import InferImageAccess, SetImageFormats

__all__ = [
    "FetchInputAttachments",
    "InferImageAccess",
    "LowerImageDimensions",
    "LowerImageInstructions",
    "LowerSparseImages",
    "SeparateComparisons",
    "SetImageFormats",
    "SplitCombinedSamplers",
    "SplitDescriptorArrays",
    "SupplyLayerCounts",
]
