"""A model cannot read another file, whichever onnxruntime is installed."""

import pytest
from onnx import ModelProto, TensorProto

from logscope.errors import LogscopeError
from logscope.model_files.folder import ModelContents, open_model, write_model


def ways_to_a_tensor(message=ModelProto.DESCRIPTOR, way=()):
    """From onnx's own schema, so that a new kind of holder fails this test. One graph may lie within another."""
    for field in message.fields:
        if field.message_type is TensorProto.DESCRIPTOR:
            yield (*way, field)
        elif field.message_type and field not in way:
            yield from ways_to_a_tensor(field.message_type, (*way, field))


def saved(folder, graph):
    write_model(folder, ModelContents("test", "test", graphs={"model": graph}))
    return folder


def test_a_graph_that_names_a_file_anywhere_is_refused(tmp_path):
    ways = [way for way in ways_to_a_tensor() if len(way) <= 7]
    assert len(ways) > 50
    for way in ways:
        model = tensor = ModelProto()
        for field in way:
            holder = getattr(tensor, field.name)
            tensor = holder.add() if hasattr(holder, "add") else holder
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="../private.key")

        with pytest.raises(LogscopeError, match="reads another file"):
            open_model(saved(tmp_path / "m", model.SerializeToString()))


def test_a_graph_may_use_the_word_location(tmp_path):
    model = ModelProto(doc_string="Scores the location of a request")
    model.graph.initializer.add(name="location", raw_data=b"location")

    assert open_model(saved(tmp_path, model.SerializeToString())).graphs["model"].exists()


def test_a_graph_that_cannot_be_checked_is_refused(tmp_path):
    with pytest.raises(LogscopeError, match="damaged"):
        open_model(saved(tmp_path, b"\x3a\x7flocation"))
