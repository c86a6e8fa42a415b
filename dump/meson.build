onnx_bindings = custom_target(
  'onnx-bindings', input: 'onnx/model.proto', output: ['model.pb-c.c', 'model.pb-c.h'],
  command: [
    find_program('protoc-c'), '--c_out=@OUTDIR@',
    '--proto_path=' + meson.current_source_dir() / 'onnx', meson.current_source_dir() / 'onnx/model.proto',
  ],
)

engine_deps += [json_dep, dependency('libprotobuf-c'), dependency('libcgraph', include_type: 'system')]
engine_sources += onnx_bindings
engine_sources += files(
  'damage.c', 'data.c', 'dumper.c', 'folder.c', 'idioms.c', 'json.c', 'plan.c', 'reader.c',
  'snapshot.c',
  'span.c', 'timings.c', 'writer.c',
  'dot/canvas.c', 'dot/dot.c', 'dot/drawing.c', 'dot/escape.c', 'dot/frame.c', 'dot/label.c',
  'dot/read-anfora.c', 'dot/read-any.c', 'dot/read-mindspore.c', 'dot/read.c', 'dot/screen.c',
  'dot/sketch.c', 'dot/unescape.c',
  'hlo/attrs.c', 'hlo/buffers.c', 'hlo/computations.c', 'hlo/folder.c', 'hlo/instructions.c',
  'hlo/metadata.c', 'hlo/ops.c', 'hlo/parse.c', 'hlo/series.c', 'hlo/shapes.c', 'hlo/tokens.c',
  'mindspore/attrs.c', 'mindspore/call.c', 'mindspore/comments.c', 'mindspore/failure.c',
  'mindspore/folder.c', 'mindspore/graphs.c', 'mindspore/lines.c', 'mindspore/link.c',
  'mindspore/namesakes.c', 'mindspore/nodes.c', 'mindspore/ops.c', 'mindspore/parameters.c',
  'mindspore/parse.c', 'mindspore/reader.c', 'mindspore/series.c', 'mindspore/somas.c',
  'mindspore/types.c', 'mindspore/values.c', 'mindspore/walk.c', 'mindspore/words.c',
  'onnx/attributes.c', 'onnx/control.c', 'onnx/facts.c', 'onnx/faults.c', 'onnx/graph.c',
  'onnx/import.c', 'onnx/node.c', 'onnx/opaque.c', 'onnx/ops-elementwise.c', 'onnx/ops-indexing.c',
  'onnx/ops-linear.c', 'onnx/ops-normalization.c', 'onnx/ops-reduction.c', 'onnx/ops-shape.c',
  'onnx/ops.c', 'onnx/order.c', 'onnx/recurrent.c', 'onnx/scope.c', 'onnx/tensor.c',
  'onnx/export/build.c', 'onnx/export/encode.c', 'onnx/export/export.c', 'onnx/export/integer.c',
  'onnx/export/lower.c',
  'text/literals.c', 'text/parse.c', 'text/parse-lineage.c', 'text/parse-node.c', 'text/print.c',
  'text/quant.c', 'text/scanner.c', 'text/series.c',
)
