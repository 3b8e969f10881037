"""A bundle's network in the form that a GPU runs.

TensorRT 11 has no switch for FP16, so the precision is written into the graph. The layers that see
only the gaze do nearly all the work, and run in FP16. The rest stay in FP32: scores reach 40, where
FP16 has steps of 0.03.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from appliance.geometry import Array
from appliance.inference.backend import BackendError
from appliance.inference.settings import Precision


def for_gpu(network: bytes, precision: Precision) -> bytes:
    """Its inputs and answers keep their types."""
    model = _with_plain_weights(network)
    if precision == "fp16":
        _halve_gaze_layers(model.graph)
    return model.SerializeToString()


def with_half_rounding(network: bytes) -> bytes:
    """The FP16 form for any CPU: each FP16 layer computes in FP32, and its result is rounded.

    Given that form itself, onnxruntime would run it in FP32 from end to end and round next to nothing.
    """
    model = _with_plain_weights(network)
    graph, nodes = model.graph, []
    halved = _halved_tensors(graph)
    for weights in graph.initializer:
        if weights.name in halved:
            _convert(weights, np.float16)
            _convert(weights, np.float32)
    for node in graph.node:
        nodes.append(node)
        if (result := node.output[0]) in halved:
            node.output[0] = f"{result}.exact"
            nodes.append(_cast(node.output[0], f"{result}.rounded", TensorProto.FLOAT16))
            nodes.append(_cast(f"{result}.rounded", result, TensorProto.FLOAT))
    _replace_nodes(graph, nodes)
    return model.SerializeToString()


def _with_plain_weights(network: bytes) -> onnx.ModelProto:
    """Works out the casts and transposes of stored weights, so that a GPU's parser meets only constants."""
    model = onnx.shape_inference.infer_shapes(network)
    graph, nodes = model.graph, []
    constants = {weights.name: numpy_helper.to_array(weights) for weights in graph.initializer}
    for node in graph.node:
        if constants.keys() >= set(node.input):
            constants[node.output[0]] = _evaluate(node, *(constants[name] for name in node.input))
        else:
            nodes.append(node)
    _replace_nodes(graph, nodes)
    used = {name for node in nodes for name in node.input}
    del graph.initializer[:]
    graph.initializer.extend(
        numpy_helper.from_array(constants[name], name) for name in sorted(used & {*constants})
    )
    return model


def _evaluate(node: onnx.NodeProto, *inputs: Array) -> Array:
    """onnx's own evaluator would add half a second to every start."""
    match node.op_type:
        case "Cast":
            return inputs[0].astype(helper.tensor_dtype_to_np_dtype(helper.get_node_attr_value(node, "to")))
        case "Reshape":
            return inputs[0].reshape(inputs[1])
        case "Transpose":
            return inputs[0].transpose(helper.get_node_attr_value(node, "perm"))
    raise BackendError(f"the network stores weights behind {node.op_type}, which this release cannot unpack")


def _halved_tensors(graph: onnx.GraphProto) -> set[str]:
    """The float tensors that are computed from `maps` alone, and the weights that compute them."""
    weights = {each.name for each in graph.initializer}
    from_gaze, touched = {"maps"}, set[str]()
    for node in graph.node:
        if from_gaze >= set(node.input) - weights:
            from_gaze.update(node.output)
            touched.update(node.input, node.output)
    floats = {each.name for each in graph.initializer if each.data_type == TensorProto.FLOAT}
    floats |= {each.name for each in graph.value_info if each.type.tensor_type.elem_type == TensorProto.FLOAT}
    return touched & floats


def _halve_gaze_layers(graph: onnx.GraphProto) -> None:
    halved, nodes = _halved_tensors(graph), []
    for weights in graph.initializer:
        if weights.name in halved:
            _convert(weights, np.float16)
    for node in graph.node:
        if node.output[0] not in halved:
            for index, name in enumerate(node.input):
                if name in halved:
                    node.input[index] = f"{node.output[0]}.input{index}"
                    nodes.append(_cast(name, node.input[index], TensorProto.FLOAT))
        elif (
            node.op_type == "Cast"
        ):  # of the maps: TensorRT takes uint8 only as an input that is cast at once
            node = _cast(node.input[0], node.output[0], TensorProto.FLOAT16)
        nodes.append(node)
    _replace_nodes(graph, nodes)
    del graph.value_info[:]  # their types are out of date


def _cast(source: str, result: str, to: int) -> onnx.NodeProto:
    return helper.make_node("Cast", [source], [result], to=to)


def _convert(weights: TensorProto, to: type[np.floating]) -> None:
    weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype(to), weights.name))


def _replace_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    old = len(graph.node)
    graph.node.extend(nodes)
    del graph.node[:old]
