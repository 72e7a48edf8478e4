"""A torch module as an ONNX graph."""

import io
import warnings
from collections.abc import Mapping, Sequence

import torch


def trace(
    module: torch.nn.Module, inputs: Mapping[str, torch.Tensor], outputs: Sequence[str], weights: bool = True
) -> bytes:
    """The graph for inputs of exactly these shapes. Inputs that the module does not read are dropped.

    Without `weights`, each tensor of the module's state is a further input, under its own name.
    """
    stream = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter is deprecated, but takes a second where its successor takes a minute.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        warnings.filterwarnings("ignore", "Constant folding")  # ONNX Runtime folds what is left
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            stream,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=20,
            dynamo=False,
            export_params=weights,
            do_constant_folding=weights,
            keep_initializers_as_inputs=not weights,  # or else tensors that happen to be equal are merged
        )
    return stream.getvalue()
