#include "kernels/cpu/isa.h"

typedef struct
{
  const AnfIsa *isa;
  const AnfWindow *window;
  const float *x;
  const float *packed;
  const AnfEpilogue *epilogue;
  float *result;
} Depthwise;

static void
convolve_row (gint64 row, gpointer data)
{
  const Depthwise *conv = data;
  gint64 width = conv->window->axes[2].output, n_filters = conv->window->out_channels;

  conv->isa->depthwise_row (conv->window, row, conv->x, conv->packed, conv->epilogue, conv->result);
  for (gint64 first = 0; conv->epilogue->activation != NULL && first < n_filters;
       first += ANF_MOST_TILE_COLUMNS)
    anf_activate (conv->isa, conv->epilogue, first, MIN (n_filters - first, ANF_MOST_TILE_COLUMNS),
                  width, n_filters, conv->result + row * width * n_filters + first);
}

void
anf_convolve_depthwise (const AnfIsa *isa, const AnfWindow *window, const float *x,
                        const float *packed, const AnfEpilogue *epilogue, float *result)
{
  const AnfWindowAxis *height = &window->axes[1], *width = &window->axes[2];
  gint64 n_rows = window->batch * height->output;

  anf_share (anf_product_work (n_rows * width->output * window->out_channels,
                               height->kernel * width->kernel),
             n_rows, convolve_row, &(Depthwise){ isa, window, x, packed, epilogue, result });
}
