/* The members of AnfIntegerIsa that each instruction set has its own code for. They use one thread.
 */

/* clang-format off */

/* Returns the greatest sum of the sizes of a filter's weights of one sign, if Winograd needs it. */
ANF_INNER (gint64, pack_panel, (const AnfIntegerWeights *weights, gint64 index, AnfPacked *packed))
ANF_INNER (void, widen_panel, (const gint8 *panel, gint64 n_steps, const gint32 *zero_points,
                               void *words))

/* Copies a stretch of each pixel's patch, [tap][channel of @group], as bytes or as words. A
 * phase gets one more row, which is all padding. */
ANF_INNER (void, gather, (const AnfPixels *pixels, gint64 group, gint64 first, gint64 depth,
                          gboolean as_bytes, guint8 *rows))
ANF_INNER (void, multiply_panel, (const AnfPanelProduct *product))
ANF_INNER (void, sum_depthwise, (const AnfPixels *pixels, const AnfPacked *packed,
                                 const AnfSums *sums))
ANF_INNER (void, finish, (const AnfDestination *destination, const AnfSums *sums))

/* Winograd's steps. A pixel of the first is NULL in the padding. The last gives a row of @sums for
 * each pixel of the @height by @width that are wanted. */
ANF_INNER (void, transform_patch, (const guint8 *const *pixels, gint64 n_channels,
                                   const AnfByteGrid *grid, gint16 *inputs, gint64 input_stride))
ANF_INNER (void, multiply_patches, (const AnfIntegerPatches *patches))
ANF_INNER (void, restore_patch, (const gint32 *points, gint64 point_stride, gint64 height,
                                 gint64 width, gint32 *sums))

ANF_INNER (void, quantize, (const float *x, gint64 length, const AnfByteGrid *grid, guint8 *result))
ANF_INNER (void, dequantize, (const guint8 *x, gint64 length, const AnfByteGrid *grid,
                              float *result))
ANF_INNER (void, look_up, (const guint8 *table, const guint8 *x, gint64 length, guint8 *result))

ANF_INNER (void, pool_largest, (const AnfPooledPixel *pixel, guint8 *result))
ANF_INNER (void, pool_mean, (const AnfPooledPixel *pixel, gint64 divisor, float *result))
/* clang-format on */
