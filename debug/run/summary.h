/* What a person wants to know of a tensor's values. It holds no pointers, so it can be copied. */
#pragma once

#include "dump/json.h"
#include "ir/type.h"

#define ANF_SUMMARY_BINS 24
#define ANF_SUMMARY_ELEMENTS 8

typedef struct
{
  AnfTensorType type;
  gint64 n_elements;
  gint64 n_nan;
  gint64 n_infinite;
  gint64 n_zero;

  /* Of the finite elements; NaN if there are none. The bins divide that range evenly. */
  double least, most, mean;
  gint64 bins[ANF_SUMMARY_BINS];

  double first[ANF_SUMMARY_ELEMENTS]; /* as many as there are */
} AnfSummary;

/* @tensor is on the CPU. */
AnfSummary anf_summary_of (const AnfTensor *tensor);

/* "f32[2,3], from -1.5 to 2, mean 0.25, 3 NaN" */
char *anf_summary_describe (const AnfSummary *summary);

/* "[1.5, 2, nan, …]" */
char *anf_summary_spell_first (const AnfSummary *summary);

/* Appends @before and then @value, as the two above spell an element of @dtype. */
void anf_summary_append_number (GString *out, const char *before, double value, AnfDType dtype);

/* The object that docs/profiling.md describes as 'values'. */
void anf_summary_add_json (const AnfSummary *summary, const char *key, JsonBuilder *json);
