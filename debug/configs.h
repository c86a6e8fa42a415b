/* Quantisation configs in few words, however many channels they have. */
#pragma once

#include "ir/quant.h"

#include <json-glib/json-glib.h>

/* Ports are told of as the text has them, with the output last. */
static inline guint
anf_quant_nth_port (const AnfQuant *quant, guint i)
{
  return (i + 1) % quant->n_configs;
}

const char *anf_quant_device_name (const AnfQuant *quant);

/* "int8 on cpu" */
void anf_quant_append_platform (const AnfQuant *quant, GString *out);

/* "symmetric, per channel on axis 0, power of two" */
void anf_grid_append_policy (const AnfGrid *grid, GString *out);

/* "0.0235", or "0.001 to 0.02 in 64 channels" */
void anf_grid_append_scales (const AnfGrid *grid, GString *out);
void anf_grid_append_offsets (const AnfGrid *grid, GString *out);

/* The least and the greatest real value that any channel can hold: "-1.2 to 4.8". */
void anf_grid_append_range (const AnfGrid *grid, GString *out);

/* "passive by %3 out" */
void anf_config_append_state (const AnfConfig *config, GString *out);

/* "active, 8 bits, scale 0.0235, offset 114" */
void anf_config_append_briefly (const AnfConfig *config, GString *out);

/* All of it. */
void anf_config_append (const AnfConfig *config, GString *out);

/* Adds a line for each aspect in which two grids of the port @name differ: "in2: bits 8 -> 4". */
void anf_grids_describe_changes (const char *name, const AnfGrid *before, const AnfGrid *after,
                                 GStrvBuilder *lines);

/* "noise 0.0012, cosine 0.9994" */
void anf_noise_append (AnfNoise noise, GString *out);

/* Adds members to the object of a node, with every scale. */
void anf_quant_add_json (const AnfQuant *quant, JsonBuilder *json);
