/* Quantising, dequantising and looking up bytes. */
#include "kernels/cpu/integer/isa.h"

#define TASK_ELEMENTS 16384

typedef enum
{
  QUANTIZE,
  DEQUANTIZE,
  LOOK_UP,
} Change;

typedef struct
{
  const AnfIntegerIsa *isa;
  Change change;
  const void *x;
  void *result;
  const AnfByteGrid *grid;
  const guint8 *table;
  gint64 length;
} Conversion;

static void
convert_stretch (gint64 task, gpointer data)
{
  const Conversion *job = data;
  const gint64 first = task * TASK_ELEMENTS, length = MIN (job->length - first, TASK_ELEMENTS);
  const guint8 *bytes = (const guint8 *) job->x + first;
  guint8 *result = (guint8 *) job->result + first;

  if (job->change == QUANTIZE)
    job->isa->quantize ((const float *) job->x + first, length, job->grid, result);
  else if (job->change == DEQUANTIZE)
    job->isa->dequantize (bytes, length, job->grid, (float *) job->result + first);
  else
    job->isa->look_up (job->table, bytes, length, result);
}

static void
convert (Conversion *job, gint64 length)
{
  job->length = length;
  anf_share (length, anf_count_parts (length, TASK_ELEMENTS), convert_stretch, job);
}

void
anf_integer_quantize (const AnfIntegerIsa *isa, const float *x, gint64 length,
                      const AnfByteGrid *grid, void *result)
{
  convert (&(Conversion){ isa, QUANTIZE, x, result, grid }, length);
}

void
anf_integer_dequantize (const AnfIntegerIsa *isa, const AnfBytes *x, gint64 length, float *result)
{
  convert (&(Conversion){ isa, DEQUANTIZE, x->data, result, &x->grid }, length);
}

void
anf_integer_look_up (const AnfIntegerIsa *isa, const guint8 table[256], const void *x,
                     gint64 length, void *result)
{
  convert (&(Conversion){ isa, LOOK_UP, x, result, .table = table }, length);
}
