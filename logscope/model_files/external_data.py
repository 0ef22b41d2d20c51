"""Finds ONNX tensors whose values are kept in another file.

Such a tensor could make a model read any file of the user's, and onnxruntime confines it to the model's folder only in
recent releases. logscope's models hold all their values, so it refuses these graphs whatever the release.
"""

from functools import cache
from typing import Any

# Every path from a model to a tensor, as field numbers of onnx.proto. Parsing skips all other fields.
_SCHEMA = {
    "Model": {7: "Graph", 20: "TrainingInfo", 25: "Function"},
    "TrainingInfo": {1: "Graph", 2: "Graph"},
    "Function": {7: "Node", 11: "Attribute"},
    "Graph": {1: "Node", 5: "Tensor", 15: "SparseTensor"},
    "Node": {5: "Attribute"},
    "Attribute": {5: "Tensor", 6: "Graph", 10: "Tensor", 11: "Graph", 22: "SparseTensor", 23: "SparseTensor"},
    "SparseTensor": {1: "Tensor", 2: "Tensor"},
    "Tensor": {13: "ExternalData"},
    "ExternalData": {},
}


def has_external_data(graph: bytes) -> bool:
    """Raises ValueError for a graph that may have some, but cannot be parsed."""
    if b"location" not in graph:  # the key under which a tensor names its file; this avoids importing protobuf
        return False
    from google.protobuf.message import DecodeError

    try:
        messages = [_model_class().FromString(graph)]
    except DecodeError as error:
        raise ValueError("a graph is not valid ONNX") from error
    for message in messages:
        if message.DESCRIPTOR.name == "ExternalData":
            return True
        for _, children in message.ListFields():
            messages.extend(children)
    return False


@cache
def _model_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="tensors.proto")
    kinds = descriptor_pb2.FieldDescriptorProto
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for number, child in fields.items():
            message.field.add(
                name=f"field{number}",
                number=number,
                label=kinds.LABEL_REPEATED,
                type=kinds.TYPE_MESSAGE,
                type_name=child,
            )
    return message_factory.GetMessages([file])["Model"]
