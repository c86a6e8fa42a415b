#include "program/quantize/reservoir.h"

#include "program/quantize/probe.h"

/* The analysis runs the model about once for each product. This is seconds on a few cores. */
#define MOST_FLOPS 3e12
#define MOST_BYTES (16 << 20)
#define LEAST_SAMPLES 4
#define MOST_SAMPLES 256

struct _AnfReservoir
{
  GPtrArray *samples; /* of AnfBatch */
  guint capacity;
  gint64 n_seen;
  GRand *random;
};

static guint
choose_capacity (const AnfWork *work, const AnfBatch *batch)
{
  double n_rows = batch->has_rows ? (double) anf_batch_inputs (batch)[0]->dims[0] : 1;
  double bytes = (double) work->result_bytes, n_batches;

  for (guint i = 0; i < batch->inputs->len; i++)
    bytes += (double) anf_tensor_bytes (batch->inputs->pdata[i]);
  n_batches = MIN (MOST_BYTES / bytes, MOST_FLOPS / MAX (work->flops * work->n_products, 1));
  return (guint) CLAMP (n_batches * n_rows, LEAST_SAMPLES, MOST_SAMPLES);
}

AnfReservoir *
anf_reservoir_new (guint capacity, const AnfModule *module, const AnfBatch *first, GError **error)
{
  AnfReservoir *reservoir;
  AnfWork work;

  if (capacity == 0 && !anf_probe_work (module, first, &work, error))
    return NULL;
  reservoir = g_new0 (AnfReservoir, 1);
  reservoir->samples = anf_batch_array_new ();
  reservoir->capacity = capacity > 0 ? capacity : choose_capacity (&work, first);
  reservoir->random = g_rand_new_with_seed (0);
  return reservoir;
}

void
anf_reservoir_free (AnfReservoir *reservoir)
{
  g_ptr_array_unref (reservoir->samples);
  g_rand_free (reservoir->random);
  g_free (reservoir);
}

gboolean
anf_reservoir_add (AnfReservoir *reservoir, const AnfBatch *batch, GError **error)
{
  GPtrArray *samples = reservoir->samples;

  for (gint64 row = 0; row < batch->n_samples; row++)
    {
      double draw = g_rand_double (reservoir->random) * (double) ++reservoir->n_seen;
      AnfBatch *sample;

      if (draw >= reservoir->capacity)
        continue;
      sample = anf_batch_copy_sample (batch, row, error);
      if (sample == NULL)
        return FALSE;
      g_ptr_array_add (samples, sample);
      if (samples->len > reservoir->capacity)
        g_ptr_array_remove_index_fast (samples, (guint) draw);
    }
  return TRUE;
}

GPtrArray *
anf_reservoir_join (const AnfReservoir *reservoir, const AnfGraph *entry, GError **error)
{
  return anf_batch_join_samples (entry, reservoir->samples, error);
}
