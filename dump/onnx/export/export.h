/* What the parts of the ONNX writer share. It builds the whole model in these plain structures, and
 * then encodes that. The writer owns them all. */
#pragma once

#include "core/error.h"
#include "ir/op.h"

#define ANF_EXPORT_OPSET 22
#define ANF_EXPORT_IR_VERSION 10

typedef struct _AnfExportGraph AnfExportGraph;

typedef struct
{
  const char *name;
  AnfOperand operand;     /* with a value, it is an initializer */
  AnfExportGraph *source; /* the graph whose node gives it, until that returns it; else NULL */
  gboolean is_read;
} AnfExportValue;

typedef struct
{
  const char *op_type;
  const char *name;
  AnfAttrs *attrs;
  GPtrArray *inputs; /* NULL where one is left out */
  GPtrArray *outputs;
  AnfExportGraph *graphs[2];
} AnfExportNode;

struct _AnfExportGraph
{
  const char *name;
  const char *attribute; /* of the node that holds it */
  guint depth;
  GPtrArray *inputs;
  GPtrArray *nodes;
  GPtrArray *outputs;
};

typedef struct
{
  AnfExportGraph *graph; /* the one being written */
  const AnfNode *origin; /* the node being written */
  GError *error;         /* sticky: what is added after it is thrown away */

  GPtrArray *initializers;
  GHashTable *constants; /* tensor -> its initializer */
  GHashTable *names;     /* all that are taken -> how often each has been asked for */
  GPtrArray *values;     /* for their memory */
  GPtrArray **results;   /* by node: its tensors, in the graph's latest application */
  guint n_nodes;
} AnfExporter;

/* build.c */
void anf_exporter_init (AnfExporter *exporter, guint n_indexes);
void anf_exporter_clear (AnfExporter *exporter, guint n_indexes);

/* @wanted, with a suffix if that is taken. */
const char *anf_export_claim_name (AnfExporter *exporter, const char *wanted);
AnfExportValue *anf_export_value (AnfExporter *exporter, const char *name,
                                  const AnfTensorType *type);
AnfExportValue *anf_export_constant (AnfExporter *exporter, const char *name, AnfTensor *tensor);
AnfExportValue *anf_export_scalar (AnfExporter *exporter, AnfDType dtype, double number);
AnfExportValue *anf_export_vector (AnfExporter *exporter, guint length, const gint64 *items);

AnfExportGraph *anf_export_graph_new (const char *name, const char *attribute, guint depth);
void anf_export_graph_free (AnfExportGraph *graph);

/* Appends a node that has no outputs yet to the current graph. */
AnfExportNode *anf_export_node (AnfExporter *exporter, const char *op_type, guint n_inputs,
                                AnfExportValue *const *inputs);
AnfExportValue *anf_export_output (AnfExporter *exporter, AnfExportNode *node,
                                   const AnfTensorType *type);

/* lower.c: adds the ONNX nodes that compute one of our ops on tensors. */
AnfExportValue *anf_export_op (AnfExporter *exporter, const AnfOp *op, const AnfAttrs *attrs,
                               guint n_args, AnfExportValue *const *args);
AnfExportValue *anf_export_as_scalar (AnfExporter *exporter, AnfExportValue *value);

/* Those of @attrs that @op takes. */
AnfAttrs *anf_export_attrs_for (const AnfOp *op, const AnfAttrs *attrs);

/* Applies the activation of an epilogue, if it has one. @args is the place just before its other
 * operands, and is overwritten. */
AnfExportValue *anf_export_activation (AnfExporter *exporter, const AnfAttrs *fused_attrs,
                                       AnfExportValue *value, AnfExportValue **args);

/* integer.c: @args is filled up with NULLs to as many as @op can take. */
AnfExportValue *anf_export_integer_op (AnfExporter *exporter, const AnfOp *op,
                                       const AnfAttrs *attrs, AnfExportValue **args);

/* APPLY (add, a, b), in a function that has an `exporter`. */
#define VALUES(...)                                                                                \
  G_N_ELEMENTS (((AnfExportValue *[]){ __VA_ARGS__ })), (AnfExportValue *[]) { __VA_ARGS__ }
#define APPLY(op, ...) anf_export_op (exporter, &anf_op_##op, NULL, VALUES (__VA_ARGS__))

/* encode.c */
GBytes *anf_export_encode (const AnfExportGraph *graph, const GPtrArray *initializers,
                           GError **error);
