"""A model as one ONNX file, converted from `apply`."""

import json
import os
from copy import deepcopy
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import jax
import numpy as np

from ssae_jax.errors import InputError
from ssae_jax.maths import Array
from ssae_jax.pipeline.apply import Params, apply
from ssae_jax.pipeline.conditions import Conditions
from ssae_jax.pipeline.export_check import check, screened
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import REASONS

OPSET = 21
PRODUCER = "ssae_jax export"  # near the start of every file that a later export may replace


def export(model: Model) -> bytes:
    """The content of an ONNX file that answers as `model` does. It has been checked in ONNX Runtime."""
    if not all(map(find_spec, ("jax2onnx", "onnxruntime"))):
        raise InputError("to export a model, run: pip install 'ssae-jax[export]'")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to Microsoft
    try:
        content = converted(model)
        check(model, content)
    except InputError:
        raise
    except Exception as error:  # the converter's and the runtime's errors share no other base
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"this model cannot be exported ({type(error).__name__}: {cause})") from error
    return content


def is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return PRODUCER.encode() in file.read(4 + len(PRODUCER))


def outputs(params: Params) -> list[str]:
    """The fields of `Scores` that a file gives."""
    return ["probabilities", "answer", "gases", "reason", *(("amounts", "sigmas") if params.gauge else ())]


def answers(params: Params, values: Array) -> list[Array]:
    """The `outputs`, a row at a time. So no shape within `apply` depends on the number of rows."""
    scores = jax.lax.map(lambda row: apply(params, screened(row)), values)
    return [getattr(scores, name) for name in outputs(params)]


def converted(model: Model) -> bytes:
    """In float32, since ONNX Runtime lacks some operators for float64.

    While jax2onnx traces, it puts its own functions in place of JAX's and Flax's, and those fail under
    `vmap`. So we trace first, and give it JAX's primitives alone.
    """
    import onnx_ir
    from jax2onnx import to_onnx
    from onnx_ir.passes import common as passes

    params = deepcopy(model.params)  # JAX remembers an array's float32 form, and would give `predict` that
    values = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("rows"), params.columns), np.float32)
    with jax.enable_x64(False):
        traced = jax.make_jaxpr(partial(answers, params))(values)
        file = to_onnx(
            partial(jax.core.eval_jaxpr, traced.jaxpr, traced.consts),
            [values],
            model_name="ssae",
            opset=OPSET,
            return_mode="ir",
            input_names=["values"],
            output_names=outputs(params),
        )
    onnx_ir.passes.Sequential(
        passes.LiftSubgraphInitializersToMainGraphPass(),  # only there are unused constants removed,
        passes.DeduplicateHashedInitializersPass(),
        passes.RemoveUnusedNodesPass(),  # and ONNX Runtime would warn of each
        passes.ClearMetadataAndDocStringPass(),
    )(file)
    for output in file.graph.outputs:
        output.shape = onnx_ir.Shape(["rows", *output.shape[1:]])
    file.producer_name = PRODUCER
    file.metadata_props.update({key: json.dumps(own) for key, own in metadata(model).items() if own})
    return onnx_ir.to_proto(file).SerializeToString()


def metadata(model: Model) -> dict[str, object]:
    layout = model.layout
    return {
        "classes": model.classes,
        "features": layout.columns,
        "reasons": list(REASONS),
        "wavenumbers": layout.axis,
        "unit": layout.unit or layout.looks,
        "channels": layout.channels,
        "amount_unit": model.params.gauge and Conditions().unit(model),
    }
