#include "viewer/scene/painter.h"

#include <math.h>

/* In pixels. */
#define LARGEST_SMALL_BLOCK 12.0

#define N_RECENT 8192

typedef struct
{
  AnfColor color;
  GArray *rects;
} Batch;

struct _AnfBlocks
{
  const AnfBrush *brush;
  GArray *batches;
  guint64 recent[N_RECENT]; /* cells that are covered, with their colour, by a hash of both */
};

AnfBlocks *
anf_blocks_new (const AnfBrush *brush)
{
  AnfBlocks *blocks = g_new0 (AnfBlocks, 1);

  blocks->brush = brush;
  blocks->batches = g_array_new (FALSE, FALSE, sizeof (Batch));
  return blocks;
}

/* Cells are half as large as the least block, so skipping one moves an outline by no more. */
static gboolean
is_covered (AnfBlocks *blocks, AnfPoint center, double least_side, AnfColor color)
{
  double cell = MAX (least_side / 2, 1 / blocks->brush->scale);
  guint64 key = (guint64) (gint64) floor (center.x / cell) << 44
                ^ (guint64) (gint64) floor (center.y / cell) << 24 ^ color;
  guint64 *slot =
      &blocks->recent[key * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15) >> 40 & (N_RECENT - 1)];
  gboolean was_covered = *slot == key;

  *slot = key;
  return was_covered;
}

void
anf_blocks_add (AnfBlocks *blocks, AnfRect rect, double least_side, AnfColor color)
{
  AnfPoint center = anf_rect_center (rect);
  double width = MAX (rect.width, least_side), height = MAX (rect.height, least_side);
  guint i = 0;

  rect = (AnfRect){ center.x - width / 2, center.y - height / 2, width, height };
  if (!anf_rect_overlaps (rect, blocks->brush->reach)
      || (MAX (width, height) * blocks->brush->scale <= LARGEST_SMALL_BLOCK
          && is_covered (blocks, center, least_side, color)))
    return;
  while (i < blocks->batches->len && g_array_index (blocks->batches, Batch, i).color != color)
    i++;
  if (i == blocks->batches->len)
    g_array_append_vals (blocks->batches,
                         &(Batch){ color, g_array_new (FALSE, FALSE, sizeof (AnfRect)) }, 1);
  g_array_append_val (g_array_index (blocks->batches, Batch, i).rects, rect);
}

void
anf_blocks_finish (AnfBlocks *blocks)
{
  for (guint i = 0; i < blocks->batches->len; i++)
    {
      const Batch *batch = &g_array_index (blocks->batches, Batch, i);

      for (guint j = 0; j < batch->rects->len; j++)
        anf_brush_add_block (blocks->brush, g_array_index (batch->rects, AnfRect, j));
      anf_brush_fill (blocks->brush, batch->color);
      g_array_unref (batch->rects);
    }
  g_array_unref (blocks->batches);
  g_free (blocks);
}
