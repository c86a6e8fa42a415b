/* What the passes `dispatch`, `calibrate` and `quantize` are asked to do. They keep the ids of the
 * nodes that they are given, so ids stand for nodes here, in any copy of the module. */
#pragma once

#include "ir/quant.h"
#include "passes/pass.h"
#include "passes/quantize/statistics.h"

typedef enum
{
  ANF_DISPATCH_CONSERVATIVE,
  ANF_DISPATCH_AGGRESSIVE,
} AnfDispatchPolicy;

/* In the order of the enum, ending in NULL. */
extern const char *const anf_dispatch_policy_names[];

/* A row of the manual table. */
typedef struct
{
  AnfPlatform platform; /* float32 or int8 */
  const char *reason;   /* "--fp32 conv1" */
  gboolean is_optional; /* int8 is only wanted if the node can have it */
} AnfChoice;

typedef struct
{
  AnfNoise layerwise, cumulative;
} AnfNodeNoise;

struct _AnfQuantRequest
{
  AnfPolicy activations; /* never per channel */
  AnfPolicy weights;
  AnfCalibration calibration;
  AnfDispatchPolicy policy;

  /* Of the module as the passes before `dispatch` leave it. */
  const AnfStatistics *statistics;

  /* From an id to its AnfChoice, which overrides the policy; or NULL. A product's or an Add's
   * choice also holds for the bias and the activation that are fused with it, unless they have
   * their own. Asking int8 of a node that can't have it is an error, unless that is optional. */
  GHashTable *table;

  /* From an id to its AnfNodeNoise, for `quantize` to record; or NULL. */
  GHashTable *noise;
};

/* 8 bits: asymmetric activations, and symmetric weights with a scale for each channel. */
AnfQuantRequest anf_quant_request_default (void);

/* A layer is a node on int8 that adds error of its own: not one that passes its input's config on,
 * nor a bias or an activation that is fused with another. @node has been through `dispatch`. */
gboolean anf_node_is_quantized_layer (const AnfNode *node);

/* The last of the nodes that are fused with @layer, or else @layer: the one whose value is rounded.
 */
AnfNode *anf_quantized_layer_end (AnfNode *layer);
