/* Pooling bytes. A task has one row of the result, and a block of its channels. */
#include "kernels/cpu/integer/isa.h"

#include <math.h>

#define BLOCK ANF_MAP_BLOCK

typedef struct
{
  const AnfIntegerIsa *isa;
  const AnfWindow *window;
  AnfPooling pooling;
  const AnfBytes *x;
  const AnfIntegerOutput *output;
  void *result;
  gboolean keeps_bytes; /* a maximum is its own result */
} Pool;

static void
pool_in_floats (const Pool *job, const AnfPooledPixel *pixel, gint64 row, gint64 column,
                gint64 offset)
{
  const AnfWindowAxis *axes = job->window->axes;
  float values[BLOCK];
  guint8 largest[BLOCK];

  if (job->pooling != ANF_POOL_MAX)
    job->isa->pool_mean (pixel,
                         anf_window_count (&axes[1], row, job->pooling)
                             * anf_window_count (&axes[2], column, job->pooling),
                         values);
  else if (pixel->n_rows == 0 || pixel->n_columns == 0)
    job->isa->floats->fill (-INFINITY, pixel->n_channels, values);
  else
    {
      job->isa->pool_largest (pixel, largest);
      job->isa->dequantize (largest, pixel->n_channels, pixel->grid, values);
    }
  anf_integer_deliver (job->isa, job->output, values, pixel->n_channels, job->result, offset);
}

static void
pool_row (gint64 task, gpointer data)
{
  const Pool *job = data;
  const AnfWindowAxis height = job->window->axes[1], width = job->window->axes[2];
  const gint64 n_channels = job->window->in_channels,
               n_blocks = anf_count_parts (n_channels, BLOCK);
  const gint64 channel = task % n_blocks * BLOCK, line = task / n_blocks,
               row = line % height.output;
  const AnfTaps taps_y = anf_window_taps_inside (&height, row);
  const gint64 y =
      line / height.output * height.input + anf_window_position (&height, row, taps_y.begin);
  AnfPooledPixel pixel = {
    .n_rows = taps_y.end - taps_y.begin,
    .row_stride = height.dilation * width.input * n_channels,
    .column_stride = width.dilation * n_channels,
    .n_channels = MIN (n_channels - channel, BLOCK),
    .grid = &job->x->grid,
  };

  for (gint64 column = 0; column < width.output; column++)
    {
      AnfTaps taps_x = anf_window_taps_inside (&width, column);
      gint64 corner = y * width.input + anf_window_position (&width, column, taps_x.begin);
      gint64 offset = (line * width.output + column) * n_channels + channel;

      pixel.n_columns = taps_x.end - taps_x.begin;
      if (pixel.n_rows > 0 && pixel.n_columns > 0)
        pixel.corner = (const guint8 *) job->x->data + corner * n_channels + channel;
      if (job->keeps_bytes)
        job->isa->pool_largest (&pixel, (guint8 *) job->result + offset);
      else
        pool_in_floats (job, &pixel, row, column, offset);
    }
}

static gboolean
leaves_alone (const AnfIntegerOutput *output, const AnfByteGrid *grid)
{
  return output->rounds && !output->clips && output->activation == NULL
         && output->grid.scale == grid->scale && output->grid.zero_point == grid->zero_point
         && !output->grid.is_signed == !grid->is_signed;
}

void
anf_integer_pool (const AnfIntegerIsa *isa, const AnfWindow *window, AnfPooling pooling,
                  const AnfBytes *x, const AnfIntegerOutput *output, void *result)
{
  Pool job = { isa,
               window,
               pooling,
               x,
               output,
               result,
               pooling == ANF_POOL_MAX && leaves_alone (output, &x->grid) };

  anf_share (window->batch * window->in_channels * window->axes[1].input * window->axes[2].input,
             window->batch * window->axes[1].output * anf_count_parts (window->in_channels, BLOCK),
             pool_row, &job);
}
