"""The passes for textures, samplers and descriptor arrays."""

from spvkit.passes._handles._arrays import SplitDescriptorArrays
from spvkit.passes._handles._attachments import FetchInputAttachments
from spvkit.passes._handles._combined import SplitCombinedSamplers
from spvkit.passes._handles._comparisons import SeparateComparisons
from spvkit.passes._handles._dimensions import LowerImageDimensions
from spvkit.passes._handles._instructions import LowerImageInstructions
from spvkit.passes._handles._layers import SupplyLayerCounts
from spvkit.passes._handles._sparse import LowerSparseImages
from spvkit.passes._handles._storage import InferImageAccess, SetImageFormats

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
