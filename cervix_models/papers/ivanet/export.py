"""One ONNX graph from `features` to `via_score`: the filter, z-scores, classifier and calibration."""

import numpy as np
import onnx
from lightgbm import LGBMClassifier
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from scipy.special import logit
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import FloatTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from sklearn.pipeline import Pipeline

DOUBT = 0.005  # trees and neighbours give probabilities of exactly 0 and 1, which have no log-odds
OPSET = 18

update_registered_converter(
    LGBMClassifier,
    "LightGbmLGBMClassifier",
    calculate_linear_classifier_output_shapes,
    convert_lightgbm,
    options={"nocl": [True, False], "zipmap": [True, False]},
)


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities.clip(DOUBT, 1 - DOUBT))


def export(model: Pipeline, slope: float, offset: float) -> bytes:
    """`slope` and `offset` act on `log_odds`."""
    classifier = convert_sklearn(
        model,
        "ivanet",
        [("features", FloatTensorType([None, model.n_features_in_]))],
        target_opset={"": OPSET, "ai.onnx.ml": 3},
        options={"zipmap": False},
    )
    calibration = onnx.parser.parse_graph(f"""
        calibration (float[N, 2] classes) => (float[N] via_score)
        <int64 abnormal = {{1}}, float certain = {{1}}, float low = {{{DOUBT}}}, float high = {{{1 - DOUBT}}},
         float slope = {{{slope:.9f}}}, float offset = {{{offset:.9f}}}>
        {{
            raw = Gather <axis = 1> (classes, abnormal)
            chance = Clip (raw, low, high)
            against = Sub (certain, chance)
            odds = Div (chance, against)
            log_odds = Log (odds)
            scaled = Mul (log_odds, slope)
            shifted = Add (scaled, offset)
            via_score = Sigmoid (shifted)
        }}""")
    graph = onnx.compose.merge_graphs(
        classifier.graph, calibration, [("probabilities", "classes")], outputs=["via_score"], name="ivanet"
    )
    classifier.graph.CopyFrom(graph)
    for opset in classifier.opset_import:
        if not opset.domain:  # skl2onnx states the oldest that its own nodes allow
            opset.version = OPSET
    return classifier.SerializeToString()
